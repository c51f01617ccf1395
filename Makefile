# Needs Python 3.11 or later. Every target makes its own environment in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench schema

demo: .venv/installed
	$(BIN)/invstore run quickstart
	$(BIN)/invstore rates quickstart

test: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

schema: .venv/installed
	$(BIN)/python -m invstore.declaration.schema > schemas/declaration.schema.json
	$(BIN)/python -m invstore.declaration.reference > docs/reference.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "invstore needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv; the first time takes about a minute."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv; the first time takes about a minute."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
