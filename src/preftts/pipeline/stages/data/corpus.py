from collections import defaultdict
from typing import Literal

from tqdm import tqdm

from preftts.common.hashing import seed_for
from preftts.common.registry import missing_library
from preftts.data.json_lines import encode_rows
from preftts.data.records import PromptRow
from preftts.pipeline.job import Job
from preftts.pipeline.stage import Local, Stage, stage

CorpusNode = Stage[Literal["corpus"]]


@stage("corpus", version=1)
class Corpus(CorpusNode):
    """Speak one shard of the demo's sentences, as audio files and a manifest like a user's."""

    rows: str  # the digest of `content`
    content: Local[list[PromptRow]]
    seed: int

    def run(self, job: Job) -> None:
        from preftts.from_scratch.corpus.splicing import phrases, splice

        try:
            from preftts.from_scratch.corpus.piper import speak
        except ModuleNotFoundError as error:
            raise missing_library("the demo corpus", error) from error
        by_voice = defaultdict(list)
        for row in self.content:
            by_voice[str(row["speaker"])].append(row)
        for voice, own in by_voice.items():
            texts = [phrase for row in own for phrase in phrases(row["text"])]
            waveforms = speak(voice, texts, seed_for(self.seed, own[0]["id"]), job.threads)
            for row in tqdm(own, voice, unit="clip"):
                spoken = [next(waveforms) for _ in phrases(row["text"])]
                waveform = splice(row["text"], spoken, seed_for(self.seed, row["id"]))
                (job.out / f"{row['id']}.flac").write_bytes(waveform.to_flac())
        rows = ({**row, "audio": f"{row['id']}.flac"} for row in self.content)
        (job.out / "manifest.jsonl").write_bytes(encode_rows(rows))
