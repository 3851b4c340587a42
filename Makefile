PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: demo test test-long test-lowest lint lock

demo: .venv/installed
	$(BIN)/fairwatch demo demo

# Three workers keep two cores busy, since the tests with a server mostly wait. With
# PYTHONDONTWRITEBYTECODE set, each process that a test starts would compile the package again.
test test-long: .venv/installed-dev
	$(BIN)/python -m compileall -q fairwatch
	$(BIN)/python -m pytest -n 3 --dist loadgroup --no-loadscope-reorder -m '$(if $(filter test,$@),not )long'

# Both, against the lowest version of each dependency that pyproject.toml allows.
test-lowest:
	uv venv --clear --quiet --python 3.11 .tools/lowest
	uv pip install --quiet --python .tools/lowest --resolution lowest-direct --editable '.[dev]'
	.tools/lowest/bin/python -m pytest -n 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fairwatch needs Python 3.11 or newer: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing the pinned dependencies. The first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing the pinned dependencies and test tools. The first time takes a few minutes."
	$(INSTALL) '.[dev]'
	@touch .venv/installed $@
