"""ECAPA-TDNN speaker embeddings, through speechbrain."""

from speechbrain.inference.classifiers import EncoderClassifier
from speechbrain.utils.fetching import FetchConfig
from torch import Tensor

from preftts.common.errors import InputError
from preftts.common.weights import fetch, read_state, require_weights
from preftts.scoring.unbatched import UnbatchedEncoder


class Ecapa(UnbatchedEncoder):
    def __init__(self, source: str, device: str) -> None:
        folder = fetch(source).absolute()
        weights = folder / "embedding_model.ckpt"
        state = read_state(weights)
        try:
            self.classifier = EncoderClassifier.from_hparams(
                source=str(folder),
                # The published settings point at their hub name, wherever they lie.
                overrides={"pretrained_path": str(folder)},
                fetch_config=FetchConfig(allow_network=False),
                run_opts={"device": "cuda:0" if device == "cuda" else device},
            )
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot load {source}: {error}") from error
        # speechbrain only warns of a missing weight.
        require_weights(self.classifier.mods.embedding_model, state, weights)

    def _embed(self, samples: Tensor) -> Tensor:
        embedding: Tensor = self.classifier.encode_batch(samples[None])
        return embedding
