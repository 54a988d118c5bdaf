"""Fit the WORLD codec: k-means for the codebook, then the refiner."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor

from preftts.common.errors import InputError
from preftts.data.audio import Waveform
from preftts.from_scratch import vocoder
from preftts.from_scratch.conv import ConvStack, pad_frames
from preftts.from_scratch.shapes import ConvShape
from preftts.from_scratch.world_codec import FRAMES_PER_CODE, WorldCodec, stacked_frames
from preftts.training.loop import Run, fit
from preftts.training.settings import Schedule

KMEANS_ROUNDS = 20
MIN_DEVIATION = 1e-4
WHITENING = 0.25  # dividing by the full deviation would give fine detail the weight of a formant
# Codes are spent on what carries words and intonation, not on loudness and breathiness.
COLUMN_WEIGHTS = {
    vocoder.LOUDNESS: 0.35,
    vocoder.LOG_F0: 2.5,
    vocoder.VOICING: 0.5,
    vocoder.APERIODICITY: 0.1,
}


def train_codec(
    waveforms: Iterable[Waveform], codes: int, shape: ConvShape, schedule: Schedule, run: Run
) -> WorldCodec:
    clips = [torch.from_numpy(vocoder.analyse(waveform)) for waveform in waveforms]
    deviation, mean = torch.std_mean(torch.cat(clips), dim=0)
    scale = deviation.clamp(min=MIN_DEVIATION) ** WHITENING
    for column, weight in COLUMN_WEIGHTS.items():
        scale[column] /= weight
    vectors = [
        stacked_frames((clip - mean) / scale, offset)
        for clip in clips
        for offset in range(FRAMES_PER_CODE)
    ]
    # About one offset of each clip, and each offset in turn.
    codebook = _kmeans(torch.cat(vectors[:: FRAMES_PER_CODE + 1]), codes, run.seed)
    torch.manual_seed(run.seed)
    size = codebook.shape[1]
    codec = WorldCodec(mean, scale, codebook, ConvStack(size, size, shape))
    encoded = [codec.quantise(clip) for clip in vectors]

    def batch_loss(indices: list[int]) -> Iterator[dict[str, Tensor]]:
        centroids, valid = pad_frames([codebook[encoded[i]].to(run.device) for i in indices])
        targets, _ = pad_frames([vectors[i].to(run.device) for i in indices])
        yield {"loss": (codec.refine(centroids, valid) - targets)[valid].square().mean()}

    fit(codec.refiner, batch_loss, len(vectors), schedule, run)
    codec.refiner.cpu()
    return codec


def _kmeans(vectors: Tensor, codes: int, seed: int) -> Tensor:
    if len(vectors) < codes:
        raise InputError(
            f"the train split has too little audio for {codes} codes: "
            f"add recordings or lower codec.codes to {len(vectors)} at most"
        )
    kmeans = KMeans(codes, init="random", n_init=1, max_iter=KMEANS_ROUNDS, random_state=seed)
    return torch.from_numpy(np.ascontiguousarray(kmeans.fit(vectors.numpy()).cluster_centers_))
