# `make run` and `make test` work in a fresh clone that has Python 3.11 to 3.14, make and a C++ compiler.

# The Pythons for which every version in constraints.txt has a wheel.
PYTHON_FITS := import sys, sysconfig; sys.exit(not (sys.implementation.name == "cpython" \
	and (3, 11) <= sys.version_info[:2] <= (3, 14) and not sysconfig.get_config_var("Py_GIL_DISABLED")))
PYTHON_ADVICE := Install one (`brew install python@3.14`, or `uv python install 3.14`), or set PYTHON=/path/to/python.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$p -c '$(PYTHON_FITS)' 2>/dev/null && echo $$p && break; done)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
LLAMA := $(shell grep -i '^llama.cpp.python==' constraints.txt) --constraint constraints.txt
INSTALL_LLAMA := $(BIN)/python -m backends.local.install

.PHONY: run setup test quick lint bench reference screenshots snapshots pins always

run: $(VENV)/.core
	@$(INSTALL_LLAMA) --background $(LLAMA)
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
	$(BIN)/python -m docs.shared_page_picture
	$(BIN)/python -m docs.class_pictures

snapshots: setup
	$(BIN)/pytest tests/console --snapshot-update

pins:
	$(BIN)/pip list --format=freeze --exclude-editable --exclude cmake --exclude pip --exclude setuptools > constraints.txt

$(BIN)/pip:
	@"$(PYTHON)" -c '$(PYTHON_FITS)' 2>/dev/null || { echo 'Python 3.11 to 3.14 is needed. $(PYTHON_ADVICE)'; exit 1; }
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/pip
	@$(BIN)/python -c '$(PYTHON_FITS)' || { echo '$(VENV) does not have Python 3.11 to 3.14. Remove it, and run make again.'; exit 1; }
	@echo "Installing into $(VENV) ..."
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.core
	@$(INSTALL) --editable '.[dev]'
	@touch $@

# The installer compares the flags and the CPU each time. This file's date moves only with a new build.
$(VENV)/.local: $(VENV)/.core always
	@$(INSTALL_LLAMA) $(LLAMA)
	@[ -e $@ ] && [ ! $(VENV)/llama-build.json -nt $@ ] || touch $@

$(BIN)/llama-server: $(VENV)/.local
	CMAKE_ARGS="$$($(INSTALL_LLAMA) --show-cmake-args $(LLAMA))" benchmarks/build-llama-server $(VENV)
