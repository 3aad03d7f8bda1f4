# `make run` and `make test` work in a fresh clone that has Python 3.11+, make and a C++ compiler.

PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
BUILD_LOG := $(VENV)/llama-build.log

.PHONY: run setup test lint bench screenshots snapshots pins

run: $(VENV)/.core
	@if [ -e $(VENV)/.local-failed ]; then \
		echo "llama.cpp did not build last time (see $(BUILD_LOG)). 'make setup' tries again."; \
	else \
		$(MAKE) -s $(VENV)/.local || { echo "Opening the console without local models."; \
			if [ -t 0 ]; then printf "Press Enter. "; read _; fi; }; \
	fi
	@$(BIN)/spirits $(ARGS)

setup: $(VENV)/.local $(VENV)/.dev

test: lint
	$(BIN)/pytest $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup $(BIN)/llama-server
	$(BIN)/python -m benchmarks $(ARGS)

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
	@echo "Installing llama.cpp. The first build takes several minutes; later ones come from pip's cache."
	@rm -f $(VENV)/.local-failed
	@$(INSTALL) --editable '.[local]' > $(BUILD_LOG) 2>&1 || { \
		echo "llama.cpp did not build. It needs a C++ compiler (build-essential, or Xcode's tools). The cause:"; \
		grep -i -A2 error $(BUILD_LOG) | tail -n 20; \
		echo "All of it is in $(BUILD_LOG). 'make setup' tries again."; touch $(VENV)/.local-failed; exit 1; }
	@touch $@

$(BIN)/llama-server: | $(VENV)/.local
	benchmarks/build-llama-server $(VENV)
