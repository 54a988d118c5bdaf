from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from preftts.pipeline.job import Job
from preftts.pipeline.stage import FaultsNode, ValuesNode, stage
from preftts.pipeline.stages.bases.measured import Measured
from preftts.pipeline.store import formats
from preftts.scoring.clip import Inspection
from preftts.scoring.metrics.built_in import GUARDS
from preftts.scoring.metrics.metric import BUILT_IN
from preftts.scoring.scorer import score_clips
from preftts.text.error_rates import Counting, Rule
from preftts.text.tags import Tags, TagSettings


@stage("score", version=None)
class Score(Measured[Literal["scores"]]):
    """Every metric that one shard's stored measurements allow. No audio is read."""

    inspections: FaultsNode
    ratings: Sequence[ValuesNode] | None  # of metrics that have a stage of their own
    tags: TagSettings
    rule: Rule
    needs_voicing: bool  # a clip is broken without it, even though no pitch is tracked

    def run(self, job: Job) -> None:
        values: dict[str, dict[str, float | None]] = defaultdict(dict)
        for row in formats.read_rows(self.ratings or [], "ratings"):
            values[row["id"]][row["metric"]] = row["value"]
        further = sorted({metric for clip in values.values() for metric in clip})
        formats.write_rows(job.out, "scores", self._scores(values), further)

    def _scores(
        self, values: Mapping[str, Mapping[str, float | None]]
    ) -> Iterator[dict[str, object]]:
        counting = Counting(Tags(**self.tags), self.rule)
        rows = list(formats.read_rows([self.inspections], "faults"))
        clips = self.clips([(row["id"], row["prompt_id"]) for row in rows], counting)
        for row, stored in zip(rows, clips, strict=True):
            unvoiced = "unvoiced" if self.needs_voicing and not row["is_voiced"] else None
            clip = replace(
                stored,
                measured=(measured := {*stored.measured, "inspection"}),
                failure=stored.failure or unvoiced,
                inspection=Inspection(row["faults"], {guard: row[guard] for guard in GUARDS}),
            )
            if self.transcripts:
                tokens = counting.tokens(clip.text, clip.transcript, clip.prompt.language)
                row["said"], row["heard"] = tokens
            metrics = [metric for metric in BUILT_IN.values() if metric.needs <= measured]
            (fields,) = score_clips([(f"clip {row['id']}", clip)], metrics)
            yield {**row, **values[row["id"]], **fields}
