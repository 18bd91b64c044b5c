name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Tests, Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    env:
      MPIBED_TEST_ALL_BACKENDS: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
        with:
          python: ${{ matrix.python }}
      # The tests pull nothing themselves, and compare topologies with hwloc's own tools.
      - run: docker pull python:3.11-slim && sudo apt-get update && sudo apt-get install -y hwloc-nox
      - if: matrix.python == '3.11'
        run: make lint
      - run: make test ARGS=--junitxml=results/tests.xml
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: tests-${{ matrix.python }}
          path: results/

  runtime:
    name: Runtime, Python ${{ matrix.python }}, ${{ matrix.backend }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
        backend: [local, namespaces, docker]
    env:
      BACKEND: ${{ matrix.backend }}
      NAME: runtime-${{ matrix.python }}-${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
        with:
          python: ${{ matrix.python }}
      - run: >-
          .venv/bin/mpibed run --backend "$BACKEND" -n 2
          --json "results/$NAME.json" --junit "results/$NAME.xml"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: cases-${{ env.NAME }}
          path: results/

  releases:
    name: Open MPI ${{ matrix.release }}, ${{ matrix.backend }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The releases on both sides of each founding bug's fix, and the newest.
        release: ["4.1.4", "4.1.5", "5.0.3", "5.0.5", "5.0.6", "5.0.7", "5.0.11"]
        backend: [namespaces, docker]
    env:
      BACKEND: ${{ matrix.backend }}
      RELEASE: ${{ matrix.release }}
      NAME: openmpi-${{ matrix.release }}-${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
      - uses: actions/cache@v5
        with:
          path: ~/.cache/mpibed
          key: ${{ env.NAME }}-${{ runner.arch }}-${{ hashFiles('harness/mpibed/targets/_real/**/*.py') }}
      - run: >-
          .venv/bin/mpibed run --target "openmpi@$RELEASE" --backend "$BACKEND"
          --json "results/$NAME.json" --junit "results/$NAME.xml"
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: cases-${{ env.NAME }}
          path: results/

  report:
    name: Report
    needs: [runtime, releases]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v7
        with:
          pattern: cases-*
          path: results/
          merge-multiple: true
      - run: |
          .venv/bin/mpibed report results/*.json --html report/index.html --markdown report/summary.md
          cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: report/
