PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The install compiles nothing, to be quick; the first import does, and must keep it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint

install: $(VENV)/.installed

$(VENV)/.installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("graphmind-jax needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile -r requirements.txt -e .
	touch $@

demo: install
	$(BIN)/graphmind demo

test: install
	$(BIN)/python -m pytest -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
