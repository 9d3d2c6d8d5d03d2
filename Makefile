PYTHON ?= python3
BIN := .venv/bin
# Where `make test-integration` installs SeaweedFS, unless `weed` is on the PATH.
TOOLS := .tools

.PHONY: setup demo test test-integration lint docs bench gpu

setup: .venv/.current

.venv/.current: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "prisim needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/python -m prisim demo

test: setup
	$(BIN)/python -m pytest

test-integration: setup
	command -v weed || test -x $(TOOLS)/bin/weed || \
		micromamba create --yes --quiet --prefix ./$(TOOLS) --channel conda-forge seaweedfs
	PATH="$$PATH:$(CURDIR)/$(TOOLS)/bin" $(BIN)/python -m pytest tests/integration -m integration

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python -m docs.generate_jobs

bench: setup
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks.everything

gpu: setup
	$(BIN)/python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch finds no GPU")'
	$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m benchmarks.training --device cuda
