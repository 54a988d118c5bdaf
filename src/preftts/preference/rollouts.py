"""Rewards for online training: each group is decoded and scored as a pool's candidates are."""

import io
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched, groupby
from typing import Any

from preftts.common.errors import naming_the_item
from preftts.data.audio import Waveform, read_audio
from preftts.data.records import Candidate, Prompt
from preftts.models.codecs.codec import Codec
from preftts.preference.groups import Rewarded
from preftts.preference.rewards import advantages, group_rewards
from preftts.preference.rule import PairRule
from preftts.preference.scored_rows import parse_member
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.metric import CLIPS_IN_MEMORY
from preftts.scoring.scorer import score_clips
from preftts.scoring.scorers import Scorers, Take

# From a prompt's id to its voice and its recording. Where they are one clip, they are one object.
type References = Callable[[str], tuple[Waveform | None, Waveform | None]]


@dataclass(frozen=True)
class RolloutRewards:
    codec: Codec
    scorers: Scorers
    prompts: Mapping[str, Prompt]  # as the corpus spells them
    references: References
    rule: PairRule  # its axes are the rewards
    weights: Mapping[str, float]  # by axis

    def __call__(self, candidates: Sequence[Candidate]) -> list[Rewarded]:
        rows = (
            row
            for chunk in batched(candidates, CLIPS_IN_MEMORY, strict=False)
            for row in self._scores(chunk)
        )
        groups = groupby(rows, lambda row: row["prompt_id"])
        return [reward for _, group in groups for reward in self._rewards(list(group))]

    def _scores(self, candidates: Sequence[Candidate]) -> Iterator[dict[str, Any]]:
        references = {name: self.references(name) for name in {c.prompt_id for c in candidates}}
        audio: dict[Hashable, Waveform] = {
            id(waveform): waveform for pair in references.values() for waveform in pair if waveform
        }

        def decode(batch: list[Candidate]) -> list[Waveform]:
            voices = [references[candidate.prompt_id][0] for candidate in batch]
            return self.codec.render([candidate.codes for candidate in batch], voices)

        takes, options = [], self.scorers.options
        waveforms = naming_the_item(decode, list(candidates), lambda c: f"clip {c.id}")
        for candidate, waveform in zip(candidates, waveforms, strict=True):
            audio[candidate.id] = read_audio(io.BytesIO(waveform.to_flac()))  # as it is stored
            prompt = self.prompts[candidate.prompt_id]
            row = {**prompt.row, "id": candidate.id, "prompt_id": prompt.id}
            clip = Clip(prompt, row, options.counting, [], options.names, candidate.failure)
            voice, recording = (found and id(found) for found in references[prompt.id])
            takes.append(Take(clip, candidate.id, voice, recording))
        named = [(f"clip {clip.row['id']}", clip) for clip in self.scorers.measure(takes, audio)]
        for (_, clip), fields in zip(named, score_clips(named, options.metrics), strict=True):
            yield {**clip.row, **fields}

    def _rewards(self, rows: Sequence[dict[str, Any]]) -> Iterator[Rewarded]:
        members = [parse_member(row, self.rule) for row in rows]
        if self.rule.is_gated:
            members = [
                m if self.rule.passes_gate(m) else replace(m, broken="gated") for m in members
            ]
        rewards = group_rewards(members, self.rule.axes.values())
        found = advantages(members, rewards, self.weights)
        intact = [number for number, member in enumerate(members) if not member.broken]
        best = max(intact, key=found.__getitem__, default=None)
        for number, (row, member) in enumerate(zip(rows, members, strict=True)):
            logged = {
                "reward": sum(self.weights[axis] * own[member.id] for axis, own in rewards.items()),
                **{name: row[name] for name in self.scorers.options.names if row[name] is not None},
                "broken": float(bool(member.broken)),
                "flat_groups": float(not any(found)),
            }
            yield Rewarded(found[number], number == best, logged)
