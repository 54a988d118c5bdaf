"""Prompts that are picked from a shard's, or rewritten for the model."""

import io
import json
import sys
from collections import Counter

import soundfile

from preftts.data.subset import select_hours
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.text import tags as tagging
from preftts.text.tags import Tags

TAG_COUNTS = {"single_tag": range(1, 2), "multi_tag": range(2, sys.maxsize)}


def tags_by_prompt(job: Job) -> dict[str, list[str]]:
    tags = Tags(**job.params["tags"])
    return {
        row["id"]: tagging.find_tags(tags.standardise(row["text"]))
        for row in formats.read_rows(job.inputs["prompts"], "prompts")
    }


def subset(job: Job) -> None:
    """The ids of so many hours of the preference split."""
    tags = tags_by_prompt(job)
    seconds = {
        row["prompt_id"]: soundfile.info(io.BytesIO(row["flac"])).duration
        for row in formats.read_rows(job.inputs["audio"], "audio")
    }
    ids = select_hours(tags, seconds, job.params["hours"])
    summary = {
        "hours": sum(seconds[name] for name in ids) / 3600,
        "tags": Counter(tag for name in ids for tag in tags[name]),
        "tags_in_split": Counter(tag for found in tags.values() for tag in found),
    }
    print(f"{len(ids)} of {len(tags)} prompts: {summary}")
    (job.out / "subset.json").write_text(json.dumps(summary | {"ids": ids}, indent=1))


def select(job: Job) -> None:
    if "subset" in job.inputs:
        kept = set(json.loads((job.input("subset") / "subset.json").read_bytes())["ids"])
    elif "first" in job.params:
        kept = set(list(formats.read_prompts(job.inputs["prompts"]))[: job.params["first"]])
    else:
        counts = TAG_COUNTS[job.params["prompts"]]
        kept = {name for name, tags in tags_by_prompt(job).items() if len(tags) in counts}
    rows = formats.read_rows(job.inputs["prompts"], "prompts")
    formats.write_rows(job.out, "prompts", (row for row in rows if row["id"] in kept))


def respell(job: Job) -> None:
    """The text that the model is given. `untagged` leaves out the prompts that have no tag."""
    tags, rows = Tags(**job.params["tags"]), []
    for row in formats.read_rows(job.inputs["prompts"], "prompts"):
        text = tags.standardise(row["text"])
        if not job.params["untagged"]:
            rows.append(row | {"text": tags.for_model(row["text"])})
        elif tagging.find_tags(text):
            rows.append(row | {"text": tagging.without_tags(text)})
    formats.write_rows(job.out, "prompts", rows)


def condition(job: Job) -> None:
    """Add each prompt's voice. A recording is never taught as following another speaker's."""
    texts = formats.read_prompts(job.inputs["texts"])
    voices = (
        {"id": clip.prompt_id, "text": voice.text, "codes": clip.codes}
        for clip in formats.read_candidates(job.inputs["codes"])
        if (voice := texts.get(clip.prompt_id))
        and (voice.speaker is not None or not job.params["own_voices_only"])
    )
    formats.write_rows(job.out, "prompts", formats.read_rows(job.inputs["prompts"], "prompts"))
    formats.write_rows(job.out, "voices", voices)
