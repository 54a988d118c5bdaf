"""UTMOS22's strong learner (Saeki et al., 2022), from the weights that SpeechMOS publishes."""

import torch
from torch import nn
from transformers import Wav2Vec2Model

from preftts.common.weights import fetch_file, load_weights, read_state
from preftts.data.audio import Waveform
from preftts.scoring.fairseq_weights import load_encoder, under
from preftts.scoring.unbatched import padded

FILE = "utmos22_strong_step7459_v1.pt"
MIN_SECONDS = 0.1
LISTENER_SIZE, LSTM_SIZE, HIDDEN_SIZE = 128, 512, 2048


class _Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.domain_emb = nn.Parameter(torch.empty(1, LISTENER_SIZE))
        self.judge_emb = nn.Parameter(torch.empty(1, LISTENER_SIZE))
        self.blstm = nn.LSTM(width + 2 * LISTENER_SIZE, LSTM_SIZE, bidirectional=True)
        self.projection = nn.Sequential(
            nn.Linear(2 * LSTM_SIZE, HIDDEN_SIZE), nn.ReLU(), nn.Linear(HIDDEN_SIZE, 1)
        )


class Utmos:
    metrics = ("utmos",)

    def __init__(self, source: str, device: str) -> None:
        path = fetch_file(source, FILE)
        state = read_state(path)
        self.encoder = load_encoder(Wav2Vec2Model, under("wav2vec2.", state), path).to(device)
        self.head = _Head(self.encoder.config.hidden_size).to(device)
        load_weights(self.head, state, path)

    @torch.inference_mode()
    def assess(self, waveform: Waveform) -> list[float]:
        samples = torch.tensor(padded(waveform, MIN_SECONDS), device=self.encoder.device)
        frames, head = self.encoder(samples[None]).last_hidden_state[0], self.head
        listener = torch.cat([head.domain_emb, head.judge_emb], 1).expand(len(frames), -1)
        opinions = head.projection(head.blstm(torch.cat([frames, listener], 1))[0])
        return [3 + 2 * opinions.mean().item()]
