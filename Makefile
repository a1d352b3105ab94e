PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint pins

demo: $(READY)
	$(BIN)/fleetcast demo --out runs/demo

test: lint
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml pins.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint pins.txt --editable '.[local,cluster,dev]'
	touch $@

# Records the versions now installed.
pins:
	$(BIN)/pip list --format freeze --exclude fleetcast --exclude pip --exclude setuptools > pins.txt
