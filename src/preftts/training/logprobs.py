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
from preftts.training.loop import Run
from preftts.training.memory import within_budget


@dataclass(frozen=True)
class Example:
    prompt_ids: Tensor
    targets: Tensor  # head classes: the codes, then the end token unless the speech was cut off

    @classmethod
    def of(cls, model: SpeechLM, prompt: Prompt, candidate: Candidate) -> Self:
        end = [] if candidate.truncated else [model.end_class]
        return cls(torch.tensor(model.prompt_ids(prompt)), torch.tensor(candidate.codes + end))

    def __len__(self) -> int:
        return len(self.prompt_ids) + len(self.targets)


def target_logits(
    model: SpeechLM,
    examples: Sequence[Example],
    code_noise: float = 0.0,
    precision: str = "float32",
) -> Tensor:
    """The logits that predict each target, example after example: [targets, classes].

    `code_noise` is the share of input codes that are replaced by random ones.
    """
    weight, bias = model.head()
    inputs = []
    for example in examples:
        codes = example.targets[:-1]
        if code_noise:
            replaced = torch.rand(codes.shape) < code_noise
            codes = torch.where(replaced, torch.randint_like(codes, model.code_count), codes)
        inputs.append(torch.cat([example.prompt_ids, model.code_ids(codes)]))
    ids = pad_sequence(inputs, batch_first=True).to(weight.device)
    with torch.autocast(weight.device.type, torch.bfloat16, enabled=precision == "bfloat16"):
        # Padding is on the right, where causal attention never looks, so no mask is needed.
        hidden = model.backbone(inputs_embeds=model.embed(ids), use_cache=False).last_hidden_state
    # The head stays in float32: DPO takes small differences of large sums.
    return functional.linear(hidden[_scored(examples)].float(), weight, bias)


def sequence_logprobs(
    model: SpeechLM,
    examples: Sequence[Example],
    code_noise: float = 0.0,
    precision: str = "float32",
) -> Tensor:
    """The summed log-probability of each example's targets: [examples]."""
    logits = target_logits(model, examples, code_noise, precision)
    targets = torch.cat([example.targets for example in examples]).to(logits.device)
    losses = functional.cross_entropy(logits, targets, reduction="none")
    scored = _scored(examples).to(logits.device)
    return -losses.new_zeros(scored.shape).masked_scatter(scored, losses).sum(1)


def _scored(examples: Sequence[Example]) -> Tensor:
    """Which of a padded batch's positions predict a target."""
    spans = torch.tensor([(len(e.prompt_ids) - 1, len(e) - 1) for e in examples])
    positions = torch.arange(int(spans.max()))
    return (positions >= spans[:, :1]) & (positions < spans[:, 1:])


@torch.inference_mode()
def frozen_logprobs(
    model: SpeechLM, examples: Sequence[Example], batch_size: int, run: Run
) -> list[float]:
    """`sequence_logprobs` of many examples, in batches of similar length."""
    lengths = torch.tensor([len(example) for example in examples])
    logprobs = torch.empty(len(examples))
    for batch in lengths.argsort(stable=True).split(batch_size) if examples else ():
        for part in within_budget(lengths[batch].tolist(), run.batch_tokens):
            picked = [examples[index] for index in batch[part].tolist()]
            logprobs[batch[part]] = sequence_logprobs(model, picked, 0.0, run.precision).cpu()
    return logprobs.tolist()
