# Every target sets up its own environment in .venv; only Python 3.11 or newer is needed.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: run test lint coverage test-releases base-image

run: $(READY)
	$(BIN)/mpibed run $(ARGS)

test: $(READY)
	$(BIN)/pytest -n 2 -m "not releases" $(ARGS)

test-releases: $(READY)
	$(BIN)/pytest -m releases $(ARGS)

lint: $(READY)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

base-image:
	images/base-image.sh

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
