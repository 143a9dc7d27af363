PYTHON ?= python3
VENV := $(CURDIR)/.venv
INSTALLED := .venv/.installed
export PATH := $(VENV)/bin:$(PATH)

.PHONY: install repro test lint bench generated

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet -c constraints.txt -e '.[embedded,dev]'
	touch $@

# DVC needs git, and a downloaded copy of the source has none.
repro: $(INSTALLED)
	test -e .git || git init --quiet
	.venv/bin/medsway doctor --params
	.venv/bin/dvc repro

test: $(INSTALLED)
	.venv/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: $(INSTALLED)
	.venv/bin/python -m benchmarks

# dvc.yaml, params.schema.json and the manual's reference. A test fails when they are out of date.
generated: $(INSTALLED)
	.venv/bin/python scripts/generate.py
