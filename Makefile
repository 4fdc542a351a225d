PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

MAPPED := conf flows lightning_modules tasks

.PHONY: demo test check serve bench

demo: .venv/.product
	$(BIN)/unheard demo

serve: .venv/.product
	$(BIN)/unheard serve $(ARGS)

test: check
	$(BIN)/pytest -n 2 --dist loadfile

# mypy and import-linter do not follow the folders that pyproject.toml maps, so they get links.
check: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/checks/unheard && mkdir -p build/checks/unheard
	@ln -s $(addprefix ../../../,$(wildcard unheard/*) $(MAPPED)) build/checks/unheard
	cd build/checks && ../../$(BIN)/mypy --config-file ../../pyproject.toml
	cd build/checks && ../../$(BIN)/lint-imports --no-logo ../../pyproject.toml --no-cache

bench: .venv/.development
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	@echo "Installing unheard into .venv; the first time takes a few minutes."
	$(PIP) -e .
	touch $@

.venv/.development: pyproject.toml | $(BIN)/python
	@echo "Installing unheard and its test tools into .venv; the first time takes a few minutes."
	$(PIP) -e '.[dev]'
	touch $@ .venv/.product
