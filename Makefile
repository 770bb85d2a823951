# Each target sets up .venv first, if that is needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint docs

demo: .venv/with-render
	$(BIN)/carrace demo

test: .venv/with-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests again, on the lowest version that pyproject.toml allows of each requirement.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install --quiet uv
	.venv-lowest/bin/uv pip compile --quiet pyproject.toml --extra all --no-deps \
		--resolution lowest-direct --output-file .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet --no-compile torch==2.13.0 --editable ".[dev]" \
		--constraint .venv-lowest/lowest.txt
	.venv-lowest/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

docs: .venv/with-dev
	$(BIN)/python -m baselines.site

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
	@touch $@
