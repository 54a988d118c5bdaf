"""A new experiment's folder. Its rules stay in the package, so an upgrade reaches them."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from preftts.common.errors import InputError
from preftts.pipeline.templates import RULES
from preftts.project.presets import RELEASED_MODELS

TEMPLATES = Path(__file__).with_name("templates")
SNAKEFILE = '''"""The targets are the tables in params.yaml, `all`, `report` and `share`."""

from preftts.pipeline.templates import RULES


include: RULES


workflow.default_target = "all"  # an included file cannot set it
'''
COSYVOICE_SAMPLING = {"temperature": 1.0, "top_k": 25, "top_p": 0.8, "repetition_window": 10}
COSYVOICE_WORKER = {"python": "CosyVoice/.venv/bin/python", "checkout": "CosyVoice"}


def create_experiment(
    folder: Path, preset: str, manifest: Path | None, weights: str | None, git: bool, dvc: bool
) -> list[str]:
    """Returns the names of its tables."""
    params = _params(folder, preset, weights)
    if manifest:
        if not manifest.exists():
            raise InputError(f"{manifest} does not exist")
        params["data"]["manifest"] = _seen_from(folder, manifest)
        if params["data"].pop("demo", None):
            params.pop("studies", None)  # they speak a corpus of their own
    studies = [params, *params.get("studies", {}).values()]
    tables = [name for study in studies for name in study["tables"]]
    files = {"params.yaml": _yaml(params), "Snakefile": SNAKEFILE}
    for name in ("profiles/default/config.yaml", "profiles/slurm/config.yaml"):
        files[name] = (RULES.parent / name).read_text("utf-8")
    if dvc:
        files |= {"dvc.yaml": _yaml(_dvc_stages(tables)), ".dvcignore": _read("dvcignore")}
    if taken := [name for name in [*files, *[".dvc"] * dvc] if os.path.lexists(folder / name)]:
        raise InputError(f"{folder / taken[0]} exists already, and nothing was written")
    if git and not shutil.which("git"):
        raise InputError("--git needs git to be installed")
    folder.mkdir(parents=True, exist_ok=True)
    if git:
        _run(folder, "git", "init", "--quiet")
    if dvc:
        _run(folder, sys.executable, "-m", "dvc", "init", "--quiet", *["--no-scm"] * (not git))
        with (folder / ".dvc" / "config").open("w") as file:
            file.write(_read("dvc_config") + ("" if git else "    no_scm = true\n"))
    with (folder / ".gitignore").open("a") as file:  # a repository may have one
        file.write("\n" * bool(file.tell()) + _read("gitignore"))
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return tables


def _params(folder: Path, preset: str, weights: str | None) -> Any:
    if preset not in RELEASED_MODELS:
        if weights:
            raise InputError(f"--weights goes with the presets {', '.join(RELEASED_MODELS)}")
        return YAML().load(_read(f"presets/{preset}.yaml"))
    params = YAML().load(_read("presets/released.yaml"))
    if weights and Path(weights).exists():
        weights = _seen_from(folder, Path(weights).resolve())
    params["model"]["load"] = f"{preset}:{weights or RELEASED_MODELS[preset]}"
    if preset.startswith("cosyvoice"):
        params["evaluation"]["sampling"].update(COSYVOICE_SAMPLING)
        params["candidates"].update(COSYVOICE_SAMPLING, top_k=30, top_p=0.9)
        params["compute"] = {"worker": COSYVOICE_WORKER}
    return params


def _seen_from(folder: Path, path: Path) -> str:
    """Relative, since the settings are committed."""
    return os.path.relpath(path.parent.resolve() / path.name, folder.resolve())


def _dvc_stages(tables: list[str]) -> dict[str, Any]:
    stage = {"cmd": "snakemake --cores all all", "always_changed": True}
    return {
        "stages": {"tables": stage | {"params": [{"params.yaml": None}]}},
        "metrics": [f"results/tables/{name}.json" for name in tables],
        "plots": [{"results/curves": {"x": "step", "y": "loss"}}],
    }


def _read(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


def _yaml(value: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 120
    yaml.dump(value, text)
    return text.getvalue()


def _run(folder: Path, *command: str) -> None:
    quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")
