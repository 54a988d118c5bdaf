"""Whisper, decoded greedily."""

from collections.abc import Sequence

import torch
from transformers import WhisperForConditionalGeneration

from preftts.common.errors import InputError
from preftts.data.audio import Waveform
from preftts.scoring.precision import SupportsBfloat16
from preftts.scoring.pretrained import load_pretrained
from preftts.text.languages import standard_code

BATCH_SIZE = 8


class Whisper(SupportsBfloat16):
    def __init__(self, source: str, device: str) -> None:
        self.model, self.processor = load_pretrained(
            WhisperForConditionalGeneration, source, device
        )

    @torch.inference_mode()
    def transcribe(
        self, waveforms: Sequence[Waveform], languages: Sequence[str | None]
    ) -> list[str]:
        window = self.processor.feature_extractor.chunk_length
        groups: dict[tuple[str | None, bool], list[int]] = {}
        for index, (waveform, language) in enumerate(zip(waveforms, languages, strict=True)):
            groups.setdefault((language, waveform.seconds > window), []).append(index)
        texts: dict[int, str] = {}
        for (language, long), indices in groups.items():
            size = 1 if long else BATCH_SIZE
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                decoded = self._decode([waveforms[index] for index in batch], language, long)
                texts.update(zip(batch, decoded, strict=True))
        return [texts[index] for index in range(len(waveforms))]

    def _decode(self, waveforms: list[Waveform], language: str | None, long: bool) -> list[str]:
        extractor = self.processor.feature_extractor
        inputs = extractor(
            [waveform.at_rate(extractor.sampling_rate).samples for waveform in waveforms],
            sampling_rate=extractor.sampling_rate,
            truncation=not long,
            padding="longest" if long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(device=self.model.device, dtype=self.model.dtype)
        config = self.model.generation_config
        options = {}
        if config.is_multilingual:
            codes = {standard_code(t.strip("<|>")): t.strip("<|>") for t in config.lang_to_id}
            if language and standard_code(language) not in codes:
                raise InputError(f"Whisper does not know the language {language!r}")
            options = {
                "language": language and codes[standard_code(language)],
                "task": "transcribe",
            }
        tokens = self.model.generate(**inputs, return_timestamps=long, **options)
        texts = self.processor.batch_decode(tokens, skip_special_tokens=True)
        return [text.strip() for text in texts]
