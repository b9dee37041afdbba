PYTHON ?= python3
BIN := .venv/bin
TOOLS := tests/interop/tools

.PHONY: golden test lint interop real-model bench generated clean

golden: .venv/.base
	@$(BIN)/goldframe run pipelines/golden.yaml

test: .venv/.test
	$(BIN)/pytest -q -n auto

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Needs Node.js, Chromium, and either micromamba or SeaweedFS.
interop: .venv/.test .venv/.peers tests/interop/node_modules $(TOOLS)/node_modules $(TOOLS)/.venv/.installed
	command -v weed || test -x build/seaweedfs/bin/weed || micromamba create -q -y -p $(CURDIR)/build/seaweedfs -c conda-forge seaweedfs
	$(BIN)/pytest -q tests/interop

# Downloads a small language model, serves it on loopback, and takes a sheet to a gate against it.
real-model: .venv/.test tests/real_model/.venv/.installed
	$(BIN)/pytest -q -rP tests/real_model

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

tests/real_model/.venv/.installed: tests/real_model/requirements.txt
	$(PYTHON) -m venv tests/real_model/.venv
	tests/real_model/.venv/bin/pip install --quiet --requirement tests/real_model/requirements.txt
	@touch $@
