name: Set up mpibed
description: Installs the pinned dependencies into .venv, and allows user namespaces.

inputs:
  python:
    description: The version of Python.
    default: "3.11"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
        cache: pip
        cache-dependency-path: constraints.txt
    - shell: bash
      run: make .venv/ready
    # Ubuntu 24.04 forbids them to ordinary users, and the namespaces back end needs them.
    - shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
