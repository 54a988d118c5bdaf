PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
AN4 ?= experiments/an4/corpus
export PATH := $(BIN):$(PATH)

.PHONY: install demo real smoke smoke-slurm test lint bench

install: .venv/.installed

.venv/.gitignore: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/.installed: .venv/.gitignore pyproject.toml constraints.txt
	"$(BIN)/python" -m pip install --quiet --constraint constraints.txt --editable ".[an4,demo,dev,funasr,speechbrain,llasa,neutts,raters,s3,slurm,wandb,mlflow]"
	touch $@

demo: install
	"$(BIN)/snakemake" --cores all table2

real: experiments/an4/data/manifest.jsonl
	"$(BIN)/snakemake" --cores all --directory experiments/an4 table2

experiments/an4/data/manifest.jsonl: experiments/an4/prepare.py | install
	test -d "$(AN4)" || git clone --depth 1 https://github.com/cmusphinx/an4 "$(AN4)"
	"$(BIN)/python" $< "$(AN4)" $(@D)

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
