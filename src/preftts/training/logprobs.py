"""Log-probabilities of speech given its prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from preftts.data.records import Candidate, Prompt
from preftts.models.protocols import SpeechLM

UNSCORED = -1


@dataclass(frozen=True)
class Example:
    prompt_ids: Tensor
    targets: Tensor  # head classes: the codes, then the end token unless the speech was cut off

    @classmethod
    def of(cls, model: SpeechLM, prompt: Prompt, candidate: Candidate) -> Self:
        end = [] if candidate.truncated else [model.end_class]
        return cls(torch.tensor(model.prompt_ids(prompt)), torch.tensor(candidate.codes + end))


def sequence_logprobs(
    model: SpeechLM, examples: Sequence[Example], code_noise: float = 0.0
) -> Tensor:
    """The summed log-probability of each example's targets: [examples].

    `code_noise` is the share of input codes that are replaced by random ones.
    """
    weight, bias = model.head()
    inputs, labels = [], []
    for example in examples:
        codes = example.targets[:-1]
        if code_noise:
            replaced = torch.rand(codes.shape) < code_noise
            codes = torch.where(replaced, torch.randint_like(codes, model.end_class), codes)
        inputs.append(torch.cat([example.prompt_ids, model.code_ids(codes)]))
        unscored = len(example.prompt_ids) - 1
        labels.append(functional.pad(example.targets, (unscored, 0), value=UNSCORED))
    ids = pad_sequence(inputs, batch_first=True).to(weight.device)
    targets = pad_sequence(labels, batch_first=True, padding_value=UNSCORED).to(weight.device)
    # Padding is on the right, where causal attention never looks, so no mask is needed.
    hidden = model.backbone(inputs_embeds=model.embed(ids), use_cache=False).last_hidden_state
    scored = targets != UNSCORED
    logits = functional.linear(hidden[scored], weight, bias).float()
    losses = functional.cross_entropy(logits, targets[scored], reduction="none")
    return -logits.new_zeros(targets.shape).masked_scatter(scored, losses).sum(1)


@torch.inference_mode()
def frozen_logprobs(model: SpeechLM, examples: Sequence[Example], batch_size: int) -> list[float]:
    """`sequence_logprobs` of many examples, in batches of similar length."""
    lengths = [len(example.prompt_ids) + len(example.targets) for example in examples]
    logprobs = torch.empty(len(examples))
    for batch in torch.tensor(lengths).argsort(stable=True).split(batch_size):
        logprobs[batch] = sequence_logprobs(model, [examples[i] for i in batch.tolist()]).cpu()
    return logprobs.tolist()
