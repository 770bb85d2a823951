# Each target sets up .venv first, if that is needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/with-render
	$(BIN)/carrace demo

test: .venv/with-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

docs: .venv/with-dev
	$(BIN)/mkdocs build --strict

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# torch is held at the version that the published results were made with.
.venv/with-dev: PINS := torch==2.13.0
.venv/with-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile $(PINS) --editable ".[$*]"
	touch $@
