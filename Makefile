# Every target sets up its own environment in .venv; only Python 3.11 or newer is needed.
IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do \
	$$name $(IS_NEW_ENOUGH) 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
READY := .venv/ready
# The slow tests lie together, so a worker that runs out takes over some of another's.
PARALLEL := -n auto --dist worksteal

# Tests start thousands of interpreters, each of which would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test coverage soak soak-clusters test-releases test-builds lint matrix fidelity conformance bench tables base-image

run: $(READY)
	$(BIN)/mpibed run $(ARGS)

test: $(READY)
	$(BIN)/pytest $(PARALLEL) -m "not releases" $(ARGS)

coverage: export COVERAGE_FILE = $(CURDIR)/build/coverage/data
coverage: $(READY)
	rm -rf build/coverage && mkdir -p build/coverage
	$(BIN)/coverage run -m pytest $(PARALLEL) -m "not releases" $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

soak: $(READY)
	$(BIN)/python tests/soak/soak.py $(ARGS)

soak-clusters: $(READY)
	$(BIN)/python tests/soak/clusters.py $(ARGS)

lint: $(READY)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tables: $(READY)
	$(BIN)/python -m tests.tables

base-image:
	images/base-image.sh

# The targets below install real releases, or the test suites of mpi4py and MPICH, into the user's cache.

test-releases: $(READY)
	$(BIN)/pytest $(PARALLEL) -m "releases and not builds" $(ARGS)

# These make Debian images with mmdebstrap, and install more releases.
test-builds: $(READY)
	$(BIN)/pytest -m builds $(ARGS)

# The ranges are closed, so that the time does not grow with the channel.
matrix: $(READY)
	$(BIN)/mpibed run cases --target 'openmpi@>=3.1,<=5.0.11' --target 'mpich@>=3.2,<=5.0.2' \
		--json build/matrix.json $(ARGS)

fidelity: $(READY)
	$(BIN)/python -m tests.fidelity.cases
	$(BIN)/python -m tests.fidelity.placement
	$(BIN)/python -m tests.fidelity.coll_selection
	$(BIN)/python -m tests.fidelity.coll_algorithms

conformance: $(READY)
	$(BIN)/python -m tests.conformance.suite $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m tests.conformance.mpich)

bench: $(READY)
	$(BIN)/python -m tests.benchmarks.compare $(ARGS)

$(READY): pyproject.toml constraints.txt
	@$(or $(PYTHON),false) $(IS_NEW_ENOUGH) || \
		{ echo "mpibed needs Python 3.11 or newer. Install one, or name it: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
