PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --compile --constraint constraints.txt --editable

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/tradewind demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=2 $(BIN)/pytest --numprocesses 2 --dist loadscope

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch .venv/installed $@
