PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -ra --numprocesses auto --maxprocesses 8

.PHONY: demo test test-toolchains lint benchmark sandbox

demo: sandbox .venv/installed
	$(BIN)/nh demo

test: sandbox .venv/installed-dev
	$(PYTEST)

# The tests that need Go, Rust, Java, Node, a vendor's program or a package registry.
test-toolchains: sandbox .venv/installed-dev
	$(PYTEST) -m toolchains

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright
	$(BIN)/lint-imports

benchmark: sandbox .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(if $(PEER),--peer $(PEER)) $(ONLY)

# Without it the demo stops with the reason, and the tests that need it skip.
sandbox:
	@command -v bwrap >/dev/null || sh .ci/install-packages bubblewrap || true

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "nh needs Python 3.11 or newer: try make PYTHON=python3.11")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh .ci/install-packages python3-venv
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
