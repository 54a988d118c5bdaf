"""CTC recognisers from transformers, such as wav2vec 2.0."""

from transformers import AutoModelForCTC

from preftts.data.audio import Waveform
from preftts.scoring.precision import SupportsBfloat16
from preftts.scoring.pretrained import load_pretrained
from preftts.scoring.unbatched import UnbatchedRecogniser, padded

MIN_SECONDS = 0.1  # the convolutional front end raises on less than its receptive field


class Ctc(UnbatchedRecogniser, SupportsBfloat16):
    def __init__(self, source: str, device: str) -> None:
        self.model, self.processor = load_pretrained(AutoModelForCTC, source, device)

    def _transcribe(self, waveform: Waveform, language: str | None) -> str:
        extractor = self.processor.feature_extractor
        rate = extractor.sampling_rate
        samples = padded(waveform, MIN_SECONDS, rate)
        inputs = extractor(samples, sampling_rate=rate, return_tensors="pt")
        labels = (
            self.model(**inputs.to(device=self.model.device, dtype=self.model.dtype))
            .logits[0]
            .argmax(1)
            .tolist()
        )
        return str(self.processor.tokenizer.decode(labels))
