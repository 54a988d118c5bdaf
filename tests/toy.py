"""A toy experiment in a folder of its own, and the jobs that commands run in it."""

import os
import shutil
import subprocess
import tarfile
from itertools import permutations
from pathlib import Path

import numpy as np
from builders import BIN, save, vowels, write_jsonl
from ruamel.yaml import YAML

from preftts.data.audio import Waveform, read_audio
from preftts.from_scratch.corpus.sounds import Throat, make_sound
from preftts.pipeline.execution import plan
from preftts.pipeline.graph import experiment as planning
from preftts.pipeline.stages import STAGES

ROOT = Path(__file__).parents[1]
PROJECT_FILES = (
    "Snakefile",
    "dvc.yaml",
    ".gitignore",
    ".dvcignore",
    ".dvc/config",
    ".dvc/.gitignore",
)
CHEAP = {name for name, stage in STAGES.items() if stage.version is None}
SPLITS = ["train"] * 14 + ["preference"] * 6 + ["test"] * 4
ENVIRONMENT = (
    os.environ
    | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    | {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
    }
)


def _tagged(row, folder):
    """The row with one or two sounds after it, spelt in the corpus's own way."""
    number, speech = row["id"], read_audio(folder / row["audio"])
    tags = [["shh"], ["cough", "shh"], ["cough"], ["shh", "shh"]][number % 4]
    throat = Throat(150, speech.rate, np.random.default_rng(number))
    samples = np.concatenate([speech.samples, *(0.1 * make_sound(tag, throat) for tag in tags)])
    audio = save(Waveform(samples, speech.rate), folder / f"tagged{number}.wav")
    spelt = "".join(f" <{tag}>" for tag in tags).replace("<shh>", "[Hush]")
    return row | {"text": row["text"] + spelt, "audio": audio.name, "speaker": f"{row['speaker']}2"}


def make_plan():
    """The plan for every target of the experiment in the current folder."""
    experiment = planning.Experiment.here()
    tables = map(experiment.table, experiment.table_names)
    return plan.make_plan(experiment, [*tables, *experiment.nodes.values()])


def _copy_project(folder):
    shutil.copytree(ROOT / "profiles", folder / "profiles")
    (folder / ".dvc").mkdir()
    for name in PROJECT_FILES:
        shutil.copy(ROOT / name, folder / name)


class Experiment:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def released(cls, folder):
        """What commit 4141b74 built and shared under Python 3.11, less the candidates' audio.

        Its arms are `mpo`, `combined` and `again`, a round of LoRA on `mpo`. Never rebuild it.
        """
        _copy_project(folder)
        with tarfile.open(ROOT / "tests" / "fixtures" / "released_experiment.tar.xz") as archive:
            archive.extractall(folder)
        return cls(folder)

    @classmethod
    def create(cls, folder):
        _copy_project(folder)
        shutil.copy(ROOT / "tests" / "toy_params.yaml", folder / "params.yaml")
        rows = []
        for number, (split, letters) in enumerate(
            zip(SPLITS, list(permutations("aeiou"))[::5], strict=True)
        ):
            speaker, f0 = (("low", 120), ("high", 200))[number % 2]
            audio = save(vowels(letters, f0 + number), folder / "data" / f"{number}.wav")
            text = " ".join(letters)
            rows.append(
                {
                    "id": number,
                    "text": text,
                    "audio": audio.name,
                    "speaker": speaker,
                    "split": split,
                }
            )
        write_jsonl(folder / "data" / "manifest.jsonl", rows)
        write_jsonl(
            folder / "data" / "tagged.jsonl", [_tagged(row, folder / "data") for row in rows]
        )
        return cls(folder)

    def add_nv_study(self):
        """Replace the tables with those of a study on the tagged manifest."""
        self.set("tables", {})
        self.set("studies.nv", YAML().load(ROOT / "tests" / "toy_nv_study.yaml"))
        return self

    def add_objectives(self):
        """Replace the arms and tables with those of toy_objectives.yaml."""
        for key, value in YAML().load(ROOT / "tests" / "toy_objectives.yaml").items():
            self.set(key, value)
        asked = {"text": "a a e", "speaker": "low"}
        rows = [
            asked | {"chosen": "data/0.wav", "rejected": {"codes": [3] * 9, "truncated": True}},
            asked | {"text": "o o u", "codes": [1, 2, 3], "label": "bad", "weight": 2},
        ]
        write_jsonl(self.folder / "given.jsonl", rows)
        return self

    def use(self, name):
        """Replace the settings with those of another file in `tests`."""
        shutil.copy(ROOT / "tests" / name, self.folder / "params.yaml")
        return self

    def set(self, key, value):
        path, yaml = self.folder / "params.yaml", YAML()
        section = params = yaml.load(path)
        *parents, last = key.split(".")
        for parent in parents:
            section = section.setdefault(parent, {})
        section[last] = value
        yaml.dump(params, path)

    def run(self, command, fails=False):
        """The command's output."""
        result = subprocess.run(
            command, shell=True, cwd=self.folder, env=ENVIRONMENT, text=True, check=False,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
        assert bool(result.returncode) == fails, result.stdout
        return result.stdout

    def jobs(self, command="snakemake --cores 2 all"):
        """`stage label` of each job that the command executes. Every job writes a log."""
        logs = self.folder / "results" / "logs"
        shutil.rmtree(logs, ignore_errors=True)
        self.run(command)
        return sorted(f"{log.parent.name} {Path(log.stem).stem}" for log in logs.glob("*/*.log"))

    def with_edited_source(self):
        """What to put before a command so that other code derives the same sets."""
        package = shutil.copytree(ROOT / "src" / "preftts", self.folder / "edited" / "preftts")
        with (package / "preference" / "sets.py").open("a") as file:
            file.write("EDITED = True\n")
        return f"PYTHONPATH='{package.parent}' "

    def artifacts(self, stage="*"):
        return sorted((self.folder / "results" / "store").glob(f"{stage}/*"))

    def table(self, name="table2"):
        return (self.folder / "results" / "tables" / f"{name}.json").read_text()
