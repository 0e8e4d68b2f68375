# Every target does its own set-up, into .venv.
PYTHON ?= python3
BIN := .venv/bin
export UV_COMPILE_BYTECODE := 1

.PHONY: demo test lint bench faults soak

demo: .venv/installed
	$(BIN)/modstream demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

bench: .venv/bench/installed
	.venv/bench/bin/python -m benchmarks.pipeline $(ARGS)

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

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --editable '.[dev]'
	touch $@

# The peers hold some libraries back, so they get an environment of their own.
.venv/bench/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --allow-existing --python $(BIN)/python .venv/bench
	$(BIN)/uv pip install --python .venv/bench/bin/python --editable '.[bench]'
	touch $@
