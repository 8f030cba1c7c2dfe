# Each target sets up what it needs, inside this folder.
BIN := .venv/bin
UV := .tools/bin/uv

.PHONY: demo test lint test-install test-oldest notebooks calibrate benchmark

demo: .venv/product
	@$(BIN)/bayes-coins demo

test: .venv/dev
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: .venv/product
	sh scripts/test-install.sh

test-oldest: .venv/product
	$(UV) venv --quiet --clear --python $(BIN)/python .venv-oldest
	$(UV) pip install --quiet --python .venv-oldest --compile-bytecode --resolution lowest-direct --editable '.[dask]' --group test
	.venv-oldest/bin/pytest -n auto --dist loadfile -m 'not slow'

notebooks: .venv/dev
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

calibrate: .venv/dev
	$(BIN)/python -m scripts.calibrate
	$(BIN)/python -m scripts.brute_force
	$(BIN)/python -m scripts.accuracy
	$(BIN)/python -m scripts.false_alarms

benchmark: .venv/product
	$(UV) pip install --quiet --python .venv --compile-bytecode --group benchmark
	$(BIN)/python -m benchmarks

.venv/product: pyproject.toml
	@sh scripts/set-up.sh
	@touch $@

.venv/dev: .venv/product
	$(UV) pip install --quiet --python .venv --compile-bytecode --editable . --group dev
	@touch $@
