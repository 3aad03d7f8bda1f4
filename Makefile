# `make run` and `make test` work in a fresh clone that has Python 3.11+, make and a C++ compiler.

PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
BUILD_LLAMA := $(BIN)/python -m backends.local.install --constraint constraints.txt llama-cpp-python

.PHONY: run setup test quick lint bench reference screenshots snapshots pins

run: $(VENV)/.core
	@ls $(VENV)/lib/*/site-packages/llama_cpp >/dev/null 2>&1 || $(BUILD_LLAMA) --background
	@$(BIN)/spirits $(ARGS)

setup: $(VENV)/.local $(VENV)/.dev

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

quick: $(VENV)/.dev
	$(BIN)/pytest -m quick $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup $(BIN)/llama-server
	$(BIN)/python -m benchmarks $(ARGS)

reference: $(VENV)/.core
	$(BIN)/python docs/settings_reference.py > docs/settings.md

screenshots: setup
	$(BIN)/python docs/screenshots.py

snapshots: setup
	$(BIN)/pytest tests/console --snapshot-update

pins:
	$(BIN)/pip freeze --exclude-editable --exclude cmake > constraints.txt

$(BIN)/pip:
	@[ -n "$(PYTHON)" ] || { echo "Python 3.11 or newer is needed. Install it, or set PYTHON=/path/to/python."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV) ..."
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.core
	@$(INSTALL) --editable '.[dev]'
	@touch $@

$(VENV)/.local: $(VENV)/.core
	@$(BUILD_LLAMA)
	@touch $@

$(BIN)/llama-server: | $(VENV)/.local
	benchmarks/build-llama-server $(VENV)
