PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv-peers

.PHONY: demo test test-torch lint docs peers

# First plain class weights, from the compiled search; then the default method, assessed on held-out rows.
demo: .venv/.product
	$(BIN)/python examples/digits.py build/demo
	$(BIN)/isocost tune build/demo/scores.csv --label digit --method ascent --cv 0
	$(BIN)/isocost tune build/demo/scores.csv --label digit -o build/demo/rule.json --report build/demo/report.html
	$(BIN)/isocost apply build/demo/rule.json build/demo/scores.csv -o build/demo/decisions.csv

# The second pass runs the kernels as plain Python, where a bad index is an error and not a wrong number.
test: .venv/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal
	NUMBA_DISABLE_JIT=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -m twin tests

# Real tensors and a real Hugging Face pipeline, in an environment of their own. It downloads a model of 270 MB.
test-torch:
	$(PYTHON) -m venv .venv-torch
	.venv-torch/bin/python -m pip install -q -e ".[test-torch]"
	.venv-torch/bin/pytest -q -m heavy tests/inputs

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/docs

# The benchmarks' peers get their own environment: some need Python 3.12 or later.
peers:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install -q -e . -r benchmarks/peers.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[test]"
	touch $@

.venv/.lint: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[test,lint]"
	touch $@

.venv/.docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[docs]"
	touch $@
