PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# $(call need,PROGRAM,DEBIAN_PACKAGE,HOMEBREW_PACKAGE)
need = command -v $(1) >/dev/null || \
	if command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends $(2); \
	elif command -v brew >/dev/null; then brew install $(3); \
	else echo "Install $(1), then run make again." >&2; exit 1; fi

.PHONY: run install test lint benchmark swipl test-tools

run: install
	$(BIN)/csrl run paper

install: swipl .venv/installed

test: swipl test-tools lint
	swipl --on-warning=status --on-error=status -g run_tests -t halt tests/prolog/connect4.plt
	swipl --on-warning=status --on-error=status -g run_tests -t halt tests/prolog/blocks.plt
	swipl --on-warning=status --on-error=status -g run_tests -t halt tests/prolog/runtime.plt
	$(BIN)/python -m compileall -q csrl experiments  # the tests start hundreds of processes
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: swipl .venv/installed-dev
	$(BIN)/python -m csrl.experiments.interfaces
	$(BIN)/python -m csrl.experiments.benchmark

swipl:
	@$(call need,swipl,swi-prolog-nox,swi-prolog)

test-tools:
	@$(call need,dot,graphviz,graphviz)
	@$(call need,chromium,chromium,chromium)

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(call need,python3-venv,python3-venv,python); }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[gym,pddl,tables]'
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/installed
