PYTHON ?= python3
BIN := .venv/bin
TORCH ?= torch==2.13.0

.PHONY: demo test test-lowest test-newest test-combinations test-torch test-warehouses test-old-engines lint docs bench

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

# The README's examples, and the readers, on the lowest version of each dependency that pyproject.toml allows.
test-lowest: .venv/.uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install -q --python .venv-lowest --resolution lowest-direct -e ".[onnx]" "pytest>=9" "hypothesis>=6.150"
	.venv-lowest/bin/pytest -q tests/test_docs.py::test_examples[README] tests/test_lowest.py

# First runs, from a cold numba cache, on the newest Python that is installed, or on NEWEST=path/to/python.
test-newest: .venv/.uv
	$(BIN)/uv venv -q --clear --python "$(or $(NEWEST),$$(.ci/newest-python $(BIN)/uv))" .venv-newest
	$(BIN)/uv pip install -q --python .venv-newest -e . pytest hypothesis
	.venv-newest/bin/python -c "import sys; print(sys.version); sys.exit(sys.version_info < (3, 12))"
	.venv-newest/bin/pytest -q tests/test_first_run.py

# Thousands of drawn combinations of tune's options. `make test` runs a slice of them.
test-combinations: .venv/.test
	ISOCOST_COMBINATIONS=2000 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 tests/combinations

# The exports on Spark, MariaDB and MySQL 8.4, which it starts. It needs Java, mariadbd and micromamba.
test-warehouses: .venv/.warehouses
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/warehouses -q

# The exports on SQLite 3.35 and PostgreSQL 12. It needs micromamba.
test-old-engines: .venv/.test
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/old-engines -q

# Real tensors and a real Hugging Face pipeline, in an environment of their own. It downloads 600 MB of models.
test-torch:
	$(PYTHON) -m venv .venv-torch
	.venv-torch/bin/python -m pip install -q "$(TORCH)" -e ".[test-torch]"
	.venv-torch/bin/pytest -q -m heavy tests/inputs/test_torch.py

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/sphinx-build -q -W --keep-going docs build/docs

# Regenerates and stamps the tables in docs/benchmarks: make bench DATA=FOLDER [ONLY="rules.drift speed.search"].
# Each list of peers gets an environment of its own. Some need PYTHON=python3.12 or later, in a new .venv.
bench: .venv/.test
	$(BIN)/python -m benchmarks.pages $(DATA) $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.uv: | $(BIN)/python
	$(BIN)/python -m pip install -q uv
	touch $@

# Any other name is that of an extra. uv installs these in a fraction of pip's time.
.venv/.%: pyproject.toml | .venv/.uv
	$(BIN)/uv pip install -q --python $(BIN)/python -e ".[$*]"
	touch $@
