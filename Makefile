PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --compile --constraint constraints.txt --editable

.PHONY: demo test lint test-install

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
	$(BIN)/pip install --quiet --compile --no-deps earth2studio==1.0.0 nvidia-physicsnemo==2.3.0
	touch .venv/installed $@

# The demo outside the checkout, from the built wheel and from a git URL of the last commit.
test-install: .venv/installed-dev
	set -e; place=$$(mktemp -d); trap 'rm -rf $$place' EXIT; \
	$(BIN)/python -m build --wheel --outdir $$place; \
	$(PYTHON) -m venv $$place/venv; \
	for source in $$place/*.whl git+file://$(CURDIR); do \
		$$place/venv/bin/pip uninstall --quiet --yes tradewind; \
		$$place/venv/bin/pip install --quiet --constraint constraints.txt $$source; \
		(cd $$place && venv/bin/tradewind demo && rm -r demo); \
	done
