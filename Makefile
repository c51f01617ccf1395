# Needs Python 3.14 or later. Every target makes its own environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LINT := build/lint
# An environment is made again when the version of Python changes.
MADE := made-by-$(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench schema

demo: $(VENV)/installed
	$(BIN)/invstore run quickstart
	$(BIN)/invstore rates quickstart

test: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q invstore
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

lint: $(LINT)/installed
	$(LINT)/bin/ruff check .
	$(LINT)/bin/ruff format --check .
	$(LINT)/bin/mypy
	$(LINT)/bin/lint-imports

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

schema: $(VENV)/installed
	$(BIN)/python -m invstore.declaration.schema > schemas/declaration.schema.json
	$(BIN)/python -m invstore.declaration.reference > docs/reference.md

$(VENV)/$(MADE) $(LINT)/$(MADE):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "invstore needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv --clear $(@D)
	@echo "Installing into $(@D); the first time takes about a minute."
	@touch $@

$(VENV)/installed: pyproject.toml $(VENV)/$(MADE)
	$(BIN)/python $(INSTALL) --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml $(VENV)/$(MADE)
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/installed

$(LINT)/installed: pyproject.toml $(LINT)/$(MADE)
	$(LINT)/bin/python $(INSTALL) --editable . --group lint
	$(LINT)/bin/python $(INSTALL) --no-deps --group stubs
	@touch $@
