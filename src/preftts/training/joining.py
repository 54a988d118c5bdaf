"""New utterances from a small corpus, by joining its recordings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from preftts.data.records import Candidate, Prompt
from preftts.models.lm.teacher_forcing import Example
from preftts.models.protocols import SpeechLM


class JoinedExamples:
    """Each is one recording followed by up to `most - 1` more, from torch's global generator.

    The share `others` of these is drawn from all speakers, and the rest from the first one's.
    """

    def __init__(
        self,
        model: SpeechLM,
        prompts: Mapping[str, Prompt],
        recordings: Sequence[Candidate],
        most: int,
        others: float,
    ) -> None:
        self.model, self.prompts, self.recordings = model, prompts, recordings
        self.most, self.others = most, others
        self.by_speaker = defaultdict(list)
        for recording in recordings:
            self.by_speaker[prompts[recording.prompt_id].speaker].append(recording)

    def __len__(self) -> int:
        return len(self.recordings)

    def __getitem__(self, index: int) -> Example:
        first = self.recordings[index]
        prompt = self.prompts[first.prompt_id]
        if self.most == 1:
            return Example.of(self.model, prompt, first)
        parts, own = [first], self.by_speaker[prompt.speaker]
        for _ in range(int(torch.randint(self.most, ()))):
            pool = self.recordings if torch.rand(()) < self.others else own
            parts.append(pool[int(torch.randint(len(pool), ()))])
        text = " ".join(self.prompts[part.prompt_id].text for part in parts)
        codes = np.concatenate([part.codes for part in parts])
        return Example.of(self.model, replace(prompt, text=text), replace(first, codes=codes))
