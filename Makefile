PYTHON ?= python3
BIN := .venv/bin

.PHONY: golden test lint interop bench generated clean

golden: .venv/.base
	@$(BIN)/goldframe run pipelines/golden.yaml

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Needs Node.js and Chromium.
TOOLS := tests/interop/tools
interop: .venv/.test .venv/.peers tests/interop/node_modules $(TOOLS)/node_modules $(TOOLS)/.venv/.installed
	$(BIN)/pytest -q tests/interop

# All the benchmarks, or those named, as in `make bench BENCH=datasets`.
BENCH ?= $(patsubst tests/benchmarks/bench_%.py,%,$(wildcard tests/benchmarks/bench_*.py))
bench: .venv/.test .venv/.peers tests/interop/node_modules
	@$(BIN)/python -m compileall -q pipelines schemas
	@for name in $(BENCH); do $(BIN)/python tests/benchmarks/bench_$$name.py || exit; done

generated: .venv/.test
	$(BIN)/python tests/generated.py

clean:
	rm -rf build pipelines/*.record.json

.venv/.base: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q pipelines schemas
	@touch $@

.venv/.test .venv/.lint .venv/.peers: .venv/.%: .venv/.base
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

tests/interop/node_modules: tests/interop/package.json
	cd tests/interop && npm install --no-package-lock --no-audit --no-fund
	@touch $@

$(TOOLS)/node_modules: $(TOOLS)/package.json
	cd $(TOOLS) && npm install --omit=optional --ignore-scripts --no-package-lock --no-audit --no-fund
	@touch $@

$(TOOLS)/.venv/.installed: $(TOOLS)/requirements.txt $(TOOLS)/constraints.txt
	$(PYTHON) -m venv $(TOOLS)/.venv
	$(TOOLS)/.venv/bin/pip install --quiet --requirement $(TOOLS)/requirements.txt
	@touch $@
