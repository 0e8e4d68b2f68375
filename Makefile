# Every target does its own set-up, into .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench faults soak

demo: .venv/installed
	$(BIN)/modstream demo

test: lint
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.pipeline $(ARGS)

faults: .venv/installed-dev
	$(BIN)/python -m tests.faults.suite $(ARGS)

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --editable '.[$*]'
	touch $@
