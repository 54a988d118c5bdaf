"""Planning and building sets at the papers' size, and at a tenth of it. There is no peer."""

import random
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from race import Result, race
from ruamel.yaml import YAML

from preftts.data.json_lines import encode_rows
from preftts.pipeline.execution.targets import Targets
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Finished
from preftts.pipeline.stages.preferences.sets import Sets
from preftts.pipeline.store import formats
from preftts.preference.rule import PairRule

CANDIDATES, SHARD = 10, 250
WORDS = [f"{start}{end}" for start in "bdfglmprst" for end in ("an", "ear", "ill", "old", "ust")]


def scale() -> Result:
    return {f"{prompts}_prompts": _measure(prompts) for prompts in (10_000, 100_000)}


def _measure(prompts: int) -> Result:
    params = YAML(typ="safe").load(Path("params.yaml"))
    shares = {"train": 0.02, "preference": 0.96, "dev": 0.01, "test": 0.01}
    params |= {"data": {"manifest": "rows.jsonl", "shares": shares}, "studies": {}}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        YAML().dump(params, Path("params.yaml"))
        _write_manifest(prompts)
        folders = [_write_scores(start).absolute() for start in range(0, prompts, SHARD)]
        scores = {"synthetic": [Finished(artifact=str(folder)) for folder in folders]}
        sets = Sets(scores=scores, rule=PairRule(), min_sets=1, candidates=None, plugin=None).run
        job = Job(Path(), Path())
        laps = race({"first_plan": _plan, "next_plan": _plan, "sets": partial(sets, job)})
    return {
        name: {"seconds": round(lap.seconds, 1), "peak_mb": lap.peak_mb}
        for name, lap in laps.items()
    }


def _plan() -> None:
    Targets({}).markers("table2", [])


def _write_manifest(prompts: int) -> None:
    """Planning only takes digests of the audio, so a few bytes stand in for each file."""
    rng, rows = random.Random(0), []
    for number in range(prompts):
        Path(f"{number}.wav").write_text(str(number))
        text = " ".join(rng.choices(WORDS, k=rng.randint(5, 25))) + "."
        rows.append({"id": number, "text": text, "audio": f"{number}.wav", "speaker": number % 4})
    Path("rows.jsonl").write_bytes(encode_rows(rows))


def _write_scores(start: int) -> Path:
    rng, folder = random.Random(start), Path(f"scores{start}")
    folder.mkdir()
    rows = (
        {"id": f"{prompt}#{number}", "prompt_id": str(prompt), "transcript": " ".join(words)}
        | {"said": words, "heard": words, "cer": rng.choice([0, 0, 0.05, 0.2])}
        | {"sim": rng.uniform(0.5, 0.8), "f0_rmse": rng.uniform(0.1, 0.4)}
        for prompt in range(start, start + SHARD)
        for words in [rng.choices(WORDS, k=15)]
        for number in range(CANDIDATES)
    )
    formats.write_rows(folder, "scores", rows)
    return folder
