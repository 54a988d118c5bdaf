"""Speak one shard of the demo's sentences, as audio files and a manifest like a user's."""

from collections import defaultdict

from tqdm import tqdm

from preftts.data.json_lines import encode_rows
from preftts.demo.splicing import phrases, splice
from preftts.hashing import seed_for
from preftts.pipeline.job import Job
from preftts.plugins import missing_library


def corpus(job: Job) -> None:
    try:
        from preftts.demo.piper import speak
    except ModuleNotFoundError as error:
        raise missing_library("the demo corpus", error) from error

    rows = [row | {"audio": f"{row['id']}.flac"} for row in job.local["rows"]]
    by_voice = defaultdict(list)
    for row in rows:
        by_voice[row["speaker"]].append(row)
    for voice, own in by_voice.items():
        seed = seed_for(job.params["seed"], own[0]["id"])
        waveforms = speak(
            voice, [p for row in own for p in phrases(row["text"])], seed, job.threads
        )
        for row in tqdm(own, voice, unit="clip"):
            spoken = [next(waveforms) for _ in phrases(row["text"])]
            waveform = splice(row["text"], spoken, seed_for(job.params["seed"], row["id"]))
            (job.out / row["audio"]).write_bytes(waveform.to_flac())
    (job.out / "manifest.jsonl").write_bytes(encode_rows(rows))
