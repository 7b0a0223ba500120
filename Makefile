PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-windows lint

demo: .venv/installed
	$(BIN)/geoboost demo -o geoboost-demo --overwrite

test: .venv/installed
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

test-windows:
	PYTHON=$(PYTHON) tests/under_wine.sh

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx --yes @biomejs/biome@2.6.13 check --error-on-warnings

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
