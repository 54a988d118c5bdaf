PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: install demo smoke test lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[demo,dev,funasr,speechbrain,llasa,neutts]"
	touch $@

demo: install
	"$(BIN)/snakemake" --cores all table2

smoke: install
	"$(BIN)/snakemake" --cores all --directory experiments/smoke table1 table2

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

test: lint
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile

bench: install
	"$(BIN)/python" benchmarks/sampling.py
