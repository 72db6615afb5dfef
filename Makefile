PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench

demo: .venv/installed
	$(BIN)/snuffle demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto

check: .venv/installed-dev .venv/stubs/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file firmware/mypy.ini --cache-dir .mypy_cache/firmware

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.device
	$(BIN)/python -m benchmarks.host

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

# In a folder of their own, or they would shadow CPython's standard library.
.venv/stubs/installed: | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --target .venv/stubs 'micropython-rp2-stubs~=1.29.0'
	touch $@
