PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: install demo smoke smoke-slurm test lint bench

install: .venv/.installed

.venv/.gitignore: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.installed: .venv/.gitignore pyproject.toml constraints.txt
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[demo,dev,funasr,speechbrain,llasa,neutts,raters,s3,slurm]"
	touch $@

demo: install
	"$(BIN)/snakemake" --cores all table2

smoke: install
	"$(BIN)/snakemake" --cores all --directory experiments/smoke table1 table2

smoke-slurm: install
	scripts/with-slurm "$(BIN)/snakemake" --profile profiles/slurm --directory experiments/smoke \
		--max-threads 1 --slurm-no-account --slurm-status-command squeue \
		--slurm-init-seconds-before-status-checks 2 --config 'compute={device: cpu}' -- table2

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

test: lint
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile

bench: install
	"$(BIN)/python" benchmarks/run.py
