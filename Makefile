PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
INSTALL := $(PIP) install -c constraints.txt
# The tests start many servers, which share the bytecode of the modules that they import.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadfile
JS := tests/end_to_end/js
OLD_CLIENTS := .venv-a2a-0.2/.installed .venv-a2a-0.3/.installed

# The tests import little of what these hold, so compiling it all would not pay.
# Each list is complete, so nothing needs resolving.
define SIDE_ENVIRONMENT
$(PYTHON) -m venv --clear --without-pip $(@D)
$(PIP) --python $(@D) install --no-compile --no-deps -r $<
@touch $@
endef

.PHONY: run demo test test-more environments package js-client scale neighbours faults bench lint texts screenshots old-clients local-model frameworks

run: .venv/.base
	$(BIN)/stepsign serve $(ARGS)

demo: .venv/.demo
	$(BIN)/stepsign demo $(ARGS)

test: .venv/.dev
	$(PYTEST) -m 'not more' $(ARGS)

test-more: environments
	$(PYTEST) -m more $(ARGS)

environments: .venv/.dev frameworks old-clients $(if $(shell command -v npm 2>/dev/null),js-client)

# The wheel runs the demo outside the checkout, with no extra.
package: | $(BIN)/python
	rm -rf dist
	$(PIP) wheel --no-deps --wheel-dir dist .
	set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; \
	$(PYTHON) -m venv --without-pip "$$folder"; \
	$(PIP) --python "$$folder" install --no-compile -c constraints.txt dist/*.whl; \
	cd "$$folder"; bin/stepsign demo --unattended

faults: .venv/.dev
	$(BIN)/python -m tests.faults $(ARGS)

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

scale: .venv/.dev
	$(BIN)/python -m benchmarks.scale $(ARGS)

neighbours: .venv/.dev
	$(BIN)/python -m benchmarks.neighbours $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

texts: .venv/.dev
	$(BIN)/python -m scripts.texts

screenshots: .venv/.dev
	$(BIN)/python -m scripts.screenshots

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[demo]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[test,lint]'
	@touch $@

.venv/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[bench]'
	@touch $@

# Older A2A clients for the tests, each in an environment of its own.
old-clients: $(OLD_CLIENTS)

.venv-a2a-%/.installed: tests/end_to_end/old_clients/a2a-%.txt | $(BIN)/python
	$(SIDE_ENVIRONMENT)

# The official JavaScript client. Needs Node 20 or later.
js-client: $(JS)/node_modules/.package-lock.json

$(JS)/node_modules/.package-lock.json: $(JS)/package-lock.json
	cd $(JS) && npm ci --ignore-scripts --no-audit --no-fund

# A small real language model for the tests, and its server. Needs micromamba.
local-model: .model_cache/llama/bin/llama-server .model_cache/model.gguf

.model_cache/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.model_cache/llama \
		--override-channels --channel conda-forge 'llama.cpp=9222=cpu*'

.model_cache/model.gguf:
	$(PYTHON) -m venv --clear .model_cache/convert
	.model_cache/convert/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-r tests/outbound/llm/convert.txt
	.model_cache/convert/bin/python tests/outbound/llm/convert.py $@

# Other agent frameworks pin their own dependencies, among them MCP's client 1.x.
frameworks: .venv-frameworks/.installed

.venv-frameworks/.installed: tests/frameworks/requirements.txt | $(BIN)/python
	$(SIDE_ENVIRONMENT)
