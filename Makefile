PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --compile --constraint constraints.txt --editable

.PHONY: demo test test-quick lint docs reference validate minio test-install test-image test-infra test-cluster test-slurm

demo: .venv/installed
	$(BIN)/tradewind demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=2 $(BIN)/pytest --numprocesses 2 --dist loadscope

# Leaves out the tests that start servers, run whole updates or train for long.
test-quick: .venv/installed-dev
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=2 $(BIN)/pytest --numprocesses 2 --dist loadscope -m "not slow"

docs: .venv/installed-dev
	$(BIN)/mkdocs build

# The page of variables is read from the demo's results, so it is written only after `make demo`.
reference: .venv/installed-dev
	$(BIN)/python -m tools.reference $(wildcard demo)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Accuracy on real CMIP6 models and on synthetic worlds: the tables of docs/validation.md.
validate: .venv/installed-dev
	$(BIN)/python -m validation

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev]"
	$(BIN)/pip install --quiet --compile --no-deps earth2studio==1.0.0 nvidia-physicsnemo==2.3.0
	touch .venv/installed $@

# Without it, the tests that publish to MinIO skip.
minio: .minio/bin/minio

.minio/bin/minio:
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.minio --override-channels --channel conda-forge minio-server

# Needs root, buildah and debootstrap.
test-image: .venv/installed-dev
	PATH=$(CURDIR)/$(BIN):$$PATH containers/check

# Needs micromamba.
test-infra: .venv/installed-dev
	PATH=$(CURDIR)/$(BIN):$$PATH infra/check

# Needs root, Debian 12 and micromamba. SEED=N orders the faults, and CASES=docker picks a case.
test-cluster: .venv/installed-dev
	PATH=$(CURDIR)/$(BIN):$$PATH tests/cluster/run $(CASES)

# Needs root, Debian 12 and micromamba.
test-slurm: .venv/installed-dev
	PATH=$(CURDIR)/$(BIN):$$PATH tests/slurm/run

# The demo outside the checkout, from the built wheel and from a git URL of the last commit.
# mypy must also find the mistakes in a script that uses the installed package.
test-install: .venv/installed-dev
	set -e; place=$$(mktemp -d); trap 'rm -rf $$place' EXIT; \
	$(BIN)/python -m build --wheel --outdir $$place; \
	$(PYTHON) -m venv $$place/venv; \
	cp tests/docs/typed_script.py $$place; \
	for source in $$place/*.whl git+file://$(CURDIR); do \
		$$place/venv/bin/pip uninstall --quiet --yes tradewind; \
		$$place/venv/bin/pip install --quiet --constraint constraints.txt $$source; \
		(cd $$place && $(CURDIR)/$(BIN)/mypy --python-executable venv/bin/python \
			--warn-unused-ignores typed_script.py && venv/bin/tradewind demo && rm -r demo); \
	done
