"""CTC recognisers from transformers, such as wav2vec 2.0."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForCTC

from preftts.data.audio import Waveform
from preftts.scoring.pretrained import load_pretrained

MIN_SECONDS = 0.1  # the convolutional front end raises on less than its receptive field


class Ctc:
    def __init__(self, source: str, device: str) -> None:
        self.model, self.processor = load_pretrained(AutoModelForCTC, source, device)

    @torch.inference_mode()
    def transcribe(
        self, waveforms: Sequence[Waveform], languages: Sequence[str | None]
    ) -> list[str]:
        # One at a time: models with group normalisation hear the padding of a batch.
        return [self._transcribe(waveform) for waveform in waveforms]

    def _transcribe(self, waveform: Waveform) -> str:
        extractor = self.processor.feature_extractor
        rate = extractor.sampling_rate
        samples = waveform.at_rate(rate).samples
        samples = np.pad(samples, (0, max(0, int(MIN_SECONDS * rate) - len(samples))))
        inputs = extractor(samples, sampling_rate=rate, return_tensors="pt").to(self.model.device)
        labels = self.model(**inputs).logits[0].argmax(1).tolist()
        return str(self.processor.tokenizer.decode(labels)).strip()


load = Ctc
