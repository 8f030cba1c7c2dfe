# Each target sets up what it needs, inside this folder.
BIN := .venv/bin
UV := .tools/bin/uv

.PHONY: demo test test-slow lint test-install notebooks calibrate benchmark

demo: .venv/product
	@$(BIN)/bayes-coins demo

test: .venv/dev
	$(BIN)/pytest -n auto --dist loadfile -m 'not slow'

test-slow: .venv/dev
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-install: .venv/product
	sh scripts/test-install.sh

notebooks: .venv/dev
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

calibrate: .venv/dev
	$(BIN)/python -m scripts.calibrate
	$(BIN)/python -m scripts.calibrate_answers
	$(BIN)/python -m scripts.brute_force
	$(BIN)/python -m scripts.accuracy
	$(BIN)/python -m scripts.false_alarms
	$(BIN)/python -m scripts.worlds

benchmark: .venv/product
	$(UV) pip install --quiet --python .venv --compile-bytecode --group benchmark
	$(BIN)/python -m benchmarks

.venv/product: pyproject.toml
	@sh scripts/set-up.sh
	@touch $@

.venv/dev: .venv/product
	$(UV) pip install --quiet --python .venv --compile-bytecode --editable . --group dev
	@touch $@
