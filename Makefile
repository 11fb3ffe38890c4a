PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
OLD_CLIENTS := .venv-a2a-0.2/.installed .venv-a2a-0.3/.installed .venv-mcp-1/.installed

.PHONY: run demo test scale faults bench lint old-clients local-model adk

run: .venv/.base
	$(BIN)/stepsign serve $(ARGS)

demo: .venv/.base
	$(BIN)/stepsign demo $(ARGS)

test: .venv/.dev old-clients adk
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

faults: .venv/.dev
	$(BIN)/python -m tests.faults $(ARGS)

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

scale: .venv/.dev
	$(BIN)/python -m benchmarks.scale $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[test,lint]'
	@touch $@

.venv/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[bench]'
	@touch $@

# Older A2A and MCP clients for the tests, each in an environment of its own.
old-clients: $(OLD_CLIENTS)

.venv-a2a-%/.installed: tests/end_to_end/old_clients/a2a-%.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

.venv-mcp-1/.installed: tests/mcp_server/mcp-1.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# A small real language model for the tests, and its server. Needs micromamba.
local-model: .model_cache/llama/bin/llama-server .model_cache/model.gguf

.model_cache/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.model_cache/llama \
		--override-channels --channel conda-forge 'llama.cpp=9222=cpu*'

.model_cache/model.gguf:
	$(PYTHON) -m venv --clear .model_cache/convert
	.model_cache/convert/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		-r tests/models/convert.txt
	.model_cache/convert/bin/python tests/models/convert.py $@

# Google ADK pins its own dependencies, so its test has an environment too.
adk: .venv-adk/.installed

.venv-adk/.installed: tests/expense/adk.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
