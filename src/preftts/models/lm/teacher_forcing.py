"""The log-probability of each given code, after its prompt and the codes before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from preftts.data.records import Candidate, Prompt
from preftts.models.layers import to_usual_rows
from preftts.models.lm.depth import Depth
from preftts.models.lm.packing import continued_states

if TYPE_CHECKING:
    from preftts.models.protocols import SpeechLM


@dataclass(frozen=True)
class Example:
    prompt_ids: Tensor
    targets: Tensor  # head classes: the codes, then the end token unless the speech was cut off
    noisy_codes: Tensor | None = None

    @classmethod
    def of(cls, model: SpeechLM, prompt: Prompt, candidate: Candidate) -> Self:
        end = [] if candidate.truncated else [model.end_class]
        return cls(torch.tensor(model.prompt_ids(prompt)), torch.tensor(candidate.stream + end))

    def __len__(self) -> int:
        return len(self.prompt_ids) + len(self.targets)

    @property
    def input_codes(self) -> Tensor:
        return self.targets[:-1] if self.noisy_codes is None else self.noisy_codes

    def with_noise(self, share: float, code_count: int) -> Self:
        """With this share of its input codes replaced, from torch's global generator."""
        if not share:
            return self
        codes = self.input_codes
        replaced = torch.rand(codes.shape) < share
        return replace(
            self, noisy_codes=torch.randint_like(codes, code_count).where(replaced, codes)
        )


def target_logits(
    model: SpeechLM, examples: Sequence[Example], precision: str = "float32"
) -> Tensor:
    """The logits that predict each target, example after example: [targets, classes]."""
    prompts = [example.prompt_ids for example in examples]
    with torch.autocast(model.backbone.device.type, torch.bfloat16, precision == "bfloat16"):
        if model.depth:
            return _frame_logits(model, model.depth, prompts, examples)
        codes = [model.code_ids(example.input_codes) for example in examples]
        hidden = continued_states(model, prompts, codes)
    # The head stays in float32: DPO takes small differences of large sums.
    return functional.linear(hidden.float(), *model.head())


def _frame_logits(
    model: SpeechLM, depth: Depth, prompts: Sequence[Tensor], examples: Sequence[Example]
) -> Tensor:
    """The backbone reads whole frames. Noise reaches it alone, not the codes within a frame."""

    def frames(codes: Tensor) -> Tensor:
        """The last is the one in which the last target stands."""
        room = depth.codebooks - len(codes) % depth.codebooks
        return functional.pad(codes, (0, room)).view(-1, depth.codebooks)

    states = continued_states(model, prompts, [frames(e.input_codes)[:-1] for e in examples])
    own = [frames(example.targets[:-1]) for example in examples]
    codes = torch.cat(own).to(states.device)
    logits = depth.frame_logits(to_usual_rows(states), to_usual_rows(codes)).flatten(0, 1)
    is_target = [
        torch.arange(f.numel()) < len(e.targets) for f, e in zip(own, examples, strict=True)
    ]
    return logits.index_select(0, torch.cat(is_target).nonzero()[:, 0].to(states.device))


def token_logprobs(
    model: SpeechLM, examples: Sequence[Example], precision: str = "float32"
) -> Tensor:
    """[examples, longest], with 0 past an example's last target."""
    return logprobs_in(target_logits(model, examples, precision), examples)


def logprobs_in(logits: Tensor, examples: Sequence[Example]) -> Tensor:
    """`token_logprobs` from `target_logits`."""
    targets = [example.targets for example in examples]
    losses = functional.cross_entropy(
        logits, torch.cat(targets).to(logits.device), reduction="none"
    )
    return -pad_sequence(list(losses.split(list(map(len, targets)))), batch_first=True)
