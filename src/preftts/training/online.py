"""Training on rollouts of the current weights, as GRPO does.

Each step samples the next step's batch before it learns from its own, so a batch is decoded and
scored on another thread during one update and one rollout. It is then one update old, and the
objective gets its log-probabilities under the weights that drew it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from preftts.common.hashing import seed_for
from preftts.data.records import Candidate, Prompt
from preftts.models.lm.teacher_forcing import Example, logprobs_in, target_logits
from preftts.models.protocols import SpeechLM
from preftts.preference.groups import Rewarded
from preftts.sampling.settings import Sampler, Sampling
from preftts.training.loop import History, Run, batch_indices, fit
from preftts.training.memory import recompute_activations, within_budget
from preftts.training.objectives.objective import (
    OnlineObjective,
    Rollouts,
    ce_divisor,
    checked,
    with_ce,
)
from preftts.training.settings import OBJECTIVES, PreferenceLoss, Schedule

OWN_COLUMNS = ("step", "loss", "dpo", "ce", "kl", "entropy")  # a user's metric must not replace one


@dataclass(frozen=True)
class Environment:
    """Where a policy's groups come from, and what judges them."""

    prompts: Sequence[Prompt]
    sampler: Sampler
    sampling: Sampling
    sampling_batch: int
    reward: Callable[[Sequence[Candidate]], list[Rewarded]]  # takes whole groups


def train_online(
    model: SpeechLM,
    environment: Environment,
    loss: PreferenceLoss,
    schedule: Schedule,
    run: Run,
    after_step: Callable[[int], None] = lambda step: None,
) -> History:
    """A batch is `schedule.batch_size` prompts, each with a group of fresh candidates."""
    model.module.eval().to(run.device)
    count = len(environment.prompts)
    with ThreadPoolExecutor(1, "reward") as scorer:
        steps = _Steps(model, environment, loss, schedule.over(count), run, scorer)
        if run.gradient_checkpointing:
            recompute_activations(model)
        return fit(model.module, steps.batch_loss, count, schedule, run, after_step, steps.waiting)


class _Steps:
    def __init__(
        self,
        model: SpeechLM,
        environment: Environment,
        loss: PreferenceLoss,
        schedule: Schedule,
        run: Run,
        scorer: Executor,
    ) -> None:
        self.model, self.environment, self.loss = model, environment, loss
        self.schedule, self.run, self.scorer = schedule, run, scorer
        self.objective: OnlineObjective = OBJECTIVES.get(loss.objective)
        self.prompts = {prompt.id: prompt for prompt in environment.prompts}
        # Neither copies a weight that it can share.
        self.reference = _twin(model, lambda w: w.clone() if w.requires_grad else w)
        self.actor = _twin(model, lambda w: w.to(getattr(torch, run.precision)))
        # The batch that has been sampled and not yet learnt from, as the resume file keeps it.
        self.waiting: dict[str, Any] = {"step": 0, "rollouts": []}
        self.rewards: Future[list[Rewarded]] | None = None

    def batch_loss(self, indices: list[int]) -> Iterator[dict[str, Tensor]]:
        step = self.waiting["step"]
        rollouts = self.waiting["rollouts"] or self._roll_out(step)
        rewards = self.rewards or self._start_scoring(rollouts)
        ahead = self._roll_out(step + 1) if step + 1 < self.schedule.steps else []
        self.waiting |= {"step": step + 1, "rollouts": ahead}
        self.rewards = self._start_scoring(ahead)
        return self._losses(rollouts, self.run.gathered(rewards.result()))

    def _roll_out(self, step: int) -> list[dict[str, Any]]:
        """Each process samples its share of the prompts, and all get the whole batch."""
        where, run = self.environment, self.run
        indices = batch_indices(len(where.prompts), self.schedule.batch_size, run.seed, step)
        prompts = [where.prompts[index] for index in dict.fromkeys(indices)]
        for rounded, weight in zip(
            self.actor.module.parameters(), self.model.module.parameters(), strict=True
        ):
            if rounded.dtype != weight.dtype:
                rounded.copy_(weight.detach())
        seed, own = seed_for(run.seed, "rollout", step), prompts[run.share(len(prompts))]
        candidates = where.sampler(self.actor, own, where.sampling, seed, where.sampling_batch)
        examples, logprobs = self._examples(candidates), []
        with torch.no_grad():
            for part in within_budget(list(map(len, examples)), run.batch_tokens) if own else ():
                logprobs += self._logprobs(self.model, examples[part])[0].tolist()
        return run.gathered(
            [
                {"candidate": c.row, "logprobs": row[: len(e.targets)]}
                for c, e, row in zip(candidates, examples, logprobs, strict=True)
            ]
        )

    def _start_scoring(self, rollouts: list[dict[str, Any]]) -> Future[list[Rewarded]]:
        size = self.environment.sampling.candidates
        groups = self.run.share(len(rollouts) // size)
        own = _candidates(rollouts[groups.start * size : groups.stop * size])
        return self.scorer.submit(self.environment.reward, own)

    def _losses(
        self, rollouts: list[dict[str, Any]], rewards: list[Rewarded]
    ) -> Iterator[dict[str, Tensor]]:
        examples = self._examples(_candidates(rollouts))
        lengths = [len(example.targets) for example in examples]
        best = [n for n, reward in zip(lengths, rewards, strict=True) if reward.is_best]
        tokens, watched = sum(lengths), _means(rewards)
        for part in self.run.parts(list(map(len, examples))):
            policy, logits = self._logprobs(self.model, examples[part])
            with torch.no_grad():
                reference, _ = self._logprobs(self.reference, examples[part])
                entropy = torch.special.entr(logits.softmax(1)).sum()
            rows = [policy.new_tensor(rollout["logprobs"]) for rollout in rollouts[part]]
            advantages = policy.new_tensor([reward.advantage for reward in rewards[part]])
            given = Rollouts(policy, pad_sequence(rows, batch_first=True), reference, advantages)
            losses = checked(self.objective(given, self.loss), policy, "token", self.loss)
            is_token = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True).bool()
            of_best = policy[[reward.is_best for reward in rewards[part]]].sum()
            ce, share = -of_best / ce_divisor(best, self.loss), len(rows) / len(examples)
            yield (
                with_ce(losses[is_token].sum() / tokens, ce, self.loss)
                | {"kl": given.kl.detach().sum() / tokens, "entropy": entropy / tokens}
                | {name: torch.tensor(share * mean) for name, mean in watched.items()}
            )

    def _examples(self, candidates: Sequence[Candidate]) -> list[Example]:
        return [Example.of(self.model, self.prompts[c.prompt_id], c) for c in candidates]

    def _logprobs(self, model: SpeechLM, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """With the logits that they come from."""
        temperature = self.environment.sampling.temperature
        logits = target_logits(model, examples, self.run.precision) / temperature
        return logprobs_in(logits, examples), logits


def _twin(model: SpeechLM, weight_for: Callable[[Tensor], Tensor]) -> SpeechLM:
    weights = model.module.parameters()
    return deepcopy(model, {id(w): nn.Parameter(weight_for(w).detach(), False) for w in weights})


def _candidates(rollouts: Sequence[dict[str, Any]]) -> list[Candidate]:
    return [Candidate.from_row(rollout["candidate"]) for rollout in rollouts]


def _means(rewards: Sequence[Rewarded]) -> dict[str, float]:
    values = defaultdict(list)
    for reward in rewards:
        for name, value in reward.logged.items():
            values[f"metric_{name}" if name in OWN_COLUMNS else name].append(value)
    return {name: fmean(own) for name, own in values.items()}
