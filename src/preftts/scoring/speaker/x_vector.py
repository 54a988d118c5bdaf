"""X-vector speaker encoders from transformers, such as WavLM's."""

from torch import Tensor
from transformers import AutoFeatureExtractor, AutoModelForAudioXVector

from preftts.scoring.pretrained import load_pretrained
from preftts.scoring.unbatched import RATE, UnbatchedEncoder


class XVector(UnbatchedEncoder):
    def __init__(self, source: str, device: str) -> None:
        self.model, self.extractor = load_pretrained(
            AutoModelForAudioXVector, source, device, AutoFeatureExtractor
        )

    def _embed(self, samples: Tensor) -> Tensor:
        inputs = self.extractor(samples.numpy(), sampling_rate=RATE, return_tensors="pt")
        embeddings: Tensor = self.model(inputs["input_values"].to(self.model.device)).embeddings
        return embeddings
