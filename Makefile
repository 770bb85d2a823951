# Each target sets up .venv first, if that is needed.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest/bin
TORCH := torch==2.13.0

.PHONY: demo test test-lowest lint docs

demo: .venv/with-render
	$(BIN)/carrace demo

test: .venv/with-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The tests again, on the lowest version that pyproject.toml allows of each requirement.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	$(LOWEST)/pip install --quiet --no-compile --no-deps uv $(TORCH)
	$(LOWEST)/uv pip compile --quiet --python $(LOWEST)/python pyproject.toml --extra all \
		--no-deps --resolution lowest-direct --output-file .venv-lowest/lowest.txt
	$(LOWEST)/uv pip install --quiet --python $(LOWEST)/python $(TORCH) --editable ".[dev]" \
		--constraint .venv-lowest/lowest.txt
	$(LOWEST)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

docs: .venv/with-dev
	$(BIN)/python -m baselines.site

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/with-render: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable ".[render]"
	@touch $@

# torch is held at the version that the published results were made with. It comes through pip,
# which may be set up to prefer a CPU build. uv installs the rest several times as fast.
.venv/with-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --no-deps uv $(TORCH)
	$(BIN)/uv pip install --quiet --python $(BIN)/python $(TORCH) --editable ".[dev]"
	@touch $@
