"""The nodes that bring an arm's `preferences` file into the graph."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from preftts.common.errors import InputError, raise_problems
from preftts.common.hashing import digest
from preftts.data.records import Utterance
from preftts.pipeline.config.sections import ArmConfig
from preftts.pipeline.config.study import Study
from preftts.pipeline.graph.data_checks import preference_file_problems
from preftts.pipeline.graph.shards import MissingDataError, Planner, Shard, Shards
from preftts.pipeline.graph.starting_model import StartingModel
from preftts.pipeline.stages.data.ingest import Ingest
from preftts.pipeline.stages.preferences.given_codes import GivenCodes, GivenRow
from preftts.pipeline.stages.preferences.given_sets import GivenSets
from preftts.preference.given import GivenClip, read_clips, select_given


@dataclass(frozen=True)
class GivenNodes:
    starting: StartingModel
    study: Study
    shards: Shards
    planner: Planner

    def of(self, name: str) -> tuple[GivenSets, list[tuple[Shard, GivenCodes]]]:
        """The arm's sets, and each shard of prompts with the codes that they name.

        A prompt that the preference split has is taken from there, with its speaker and its voice.
        """
        arm = self.study.arms[name]
        assert arm.preferences
        clips = self._clips(name, arm.preferences)
        sets = _sets(name, arm, clips)
        named = {clip for found in sets.content.sets for clip in (*found.chosen, *found.rejected)}
        by_prompt = defaultdict(list)
        for clip in {clip.id: clip for clip in clips if clip.id in named}.values():
            by_prompt[clip.prompt.prompt.id].append(clip)
        known = {row.prompt.id for shard in self.shards["preference"] for row in shard.rows}
        others = [own[0].prompt for prompt, own in by_prompt.items() if prompt not in known]
        size = self.study.data.shard_size
        further = self.planner.of_rows(others, f"{name}.given", size, arm.preferences)
        raise_problems(
            list(preference_file_problems(self.starting, self.study, self.shards, further))
        )
        return sets, [
            (shard, self._codes(f"{name}.{shard.label}", own, arm.preferences))
            for shard in (*self.shards["preference"], *further)
            if (own := [clip for row in shard.rows for clip in by_prompt[row.prompt.id]])
        ]

    def _clips(self, name: str, file: Path) -> list[GivenClip]:
        shards = self.shards["preference"]
        if not file.exists():
            raise MissingDataError(f"params.yaml: arms.{name}.preferences: {file} does not exist")
        if not all(shard.rows for shard in shards):
            raise MissingDataError(f"arms.{name} needs the manifest, which does not exist here")
        prompts = {row.prompt.id: row.prompt for shard in shards for row in shard.rows}

        def known_id(row: Utterance) -> str | None:
            found = prompts.get(str(row.row.get("prompt_id")))
            is_same = found and found.text == row.prompt.text and not row.prompt_audio
            return (
                found.id
                if found and is_same and row.prompt.speaker in (None, found.speaker)
                else None
            )

        return read_clips(file, known_id)

    def _codes(self, label: str, clips: Sequence[GivenClip], file: Path) -> GivenCodes:
        content = [
            GivenRow(
                id=clip.id,
                prompt_id=clip.prompt.prompt.id,
                where=clip.source.where,
                codes=clip.source.row.get("codes"),
                truncated=clip.source.row.get("truncated") is True,
                codec=clip.source.row.get("codec"),
            )
            for clip in clips
        ]
        key, heard = self.planner.clips(
            (clip.id, clip.source.where, clip.source.audio)
            for clip in clips
            if clip.source.audio and clip.source.row.get("codes") is None
        )
        return GivenCodes(
            label=label,
            rows=digest([row | {"where": ""} for row in content]),
            content=content,
            audio=Ingest(label=label, rows=key, content=heard, manifest=str(file))
            if heard
            else None,
            codec=self.starting.codec,
        )


def _sets(name: str, arm: ArmConfig, clips: Sequence[GivenClip]) -> GivenSets:
    selection = select_given(clips, arm.pairs, arm.loss.takes)
    if len(selection.sets) < arm.min_sets:
        raise InputError(
            f"{arm.preferences}: too few preference sets (arms.{name}.min_sets is "
            f"{arm.min_sets}): {selection.summary()}"
        )
    rows = vars(selection) | {"sets": [found.row for found in selection.sets]}
    return GivenSets(label=name, rows=digest(rows), content=selection)
