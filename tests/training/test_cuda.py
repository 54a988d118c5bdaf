"""A GPU gives what the CPU gives."""

import pytest
import tiny_models
import torch
from builders import PlainLM, rewarding_even_codes

from preftts.data.records import Candidate, Prompt
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.from_scratch.shapes import LlamaShape
from preftts.models.lm.teacher_forcing import Example
from preftts.models.registry import load_lm
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.training.completions import Completion, TrainingSet
from preftts.training.logprobs import frozen_logprobs
from preftts.training.loop import Run
from preftts.training.lora import Adapter
from preftts.training.memory import cast_weights
from preftts.training.online import train_online
from preftts.training.preference import train_on_preferences
from preftts.training.settings import Lora, PreferenceLoss, Schedule, with_usual_settings
from preftts.training.supervised import train_supervised

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

PROMPTS = [Prompt(str(n), " ".join(map(str, range(1, n + 2)))) for n in range(6)]
SCHEDULE = Schedule(6, 1e-3, 5)


def with_codebooks():
    torch.manual_seed(0)
    return LlamaSpeechLM.untrained(LlamaShape(2, 32, 2, 64), PROMPTS, 20, torch.randn(3, 20, 8))


@pytest.fixture(params=["llama", "qwen2", "codebooks"])
def on(request):
    def build(device):
        grouped = {"num_key_value_heads": 2} if request.param == "qwen2" else {}
        model = (
            with_codebooks() if request.param == "codebooks" else PlainLM(request.param, **grouped)
        )
        model.module.to(device)
        return model

    return build


def with_ce(objective):
    return PreferenceLoss(**with_usual_settings({"objective": objective, "ce_weight": 1}))


def examples(model):
    return [
        Example.of(model, prompt, Candidate("", "", list(range(3 * n + 3))))
        for n, prompt in enumerate(PROMPTS)
    ]


def preferences(model, run, schedule=SCHEDULE, after_step=lambda step: None, objective="dpo"):
    pool = examples(model)
    logprobs = enumerate(frozen_logprobs(model, pool, 8, run))
    members = [Completion(pool[n], logprob, rewards={"r": n}) for n, logprob in logprobs]
    sets = [TrainingSet(members[::2], members[1::2])]
    history = train_on_preferences(model, sets, with_ce(objective), schedule, run, after_step)
    return [row["loss"] for row in history]


def supervised(model, run):
    return [row["loss"] for row in train_supervised(model, examples(model), SCHEDULE, 0.2, run)]


@pytest.mark.parametrize("window", [0, 5])
def test_sampling(on, window):
    settings = Sampling(4, 0.9, 10, 0.9, 24, repetition_window=window)
    assert sample(on("cuda"), PROMPTS, settings, 0, 8) == sample(on("cpu"), PROMPTS, settings, 0)


def test_sampling_in_bfloat16_mostly_draws_the_same_first_codes(on):
    cast_weights(model := on("cuda"), "bfloat16")
    settings = Sampling(20, max_tokens=6)
    rounded, exact = (sample(each, PROMPTS, settings, 0) for each in (model, on("cpu")))
    same = [a.stream[:1] == b.stream[:1] for a, b in zip(rounded, exact, strict=True)]
    assert sum(same) > 0.7 * len(same)


@pytest.mark.parametrize("train", [preferences, supervised])
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-3),
        ({"batch_tokens": 60, "gradient_checkpointing": True}, 1e-3),
        ({"precision": "bfloat16"}, 3e-2),
    ],
)
def test_training(on, train, options, tolerance):
    losses = train(on("cuda"), Run(device="cuda", **options))
    assert losses == pytest.approx(train(on("cpu"), Run()), rel=tolerance)


@pytest.mark.parametrize("objective", ["ipo", "simpo", "kto", "rpo"])
def test_other_objectives(on, objective):
    losses = preferences(on("cuda"), Run(device="cuda"), objective=objective)
    assert losses == pytest.approx(preferences(on("cpu"), Run(), objective=objective), rel=1e-3)


@pytest.mark.parametrize("lora", [False, True])
def test_online_training(on, lora):
    def losses(device, **options):
        model = on(device)
        torch.manual_seed(0)
        if lora:
            Adapter(model, Lora(rank=2))
        run = Run(device=device, **options)
        history = train_online(model, rewarding_even_codes(), with_ce("grpo"), SCHEDULE, run)
        return [row["loss"] for row in history]

    exact = losses("cpu")
    assert losses("cuda", gradient_checkpointing=True) == pytest.approx(exact, rel=1e-3)
    assert losses("cuda", precision="bfloat16") == pytest.approx(exact, rel=0.5)


def test_lora(on):
    def losses(device):
        model = on(device)
        torch.manual_seed(0)
        Adapter(model, Lora(rank=2))
        return preferences(model, Run(device=device))

    assert losses("cuda") == pytest.approx(losses("cpu"), rel=1e-3)


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_resuming(on, optimiser, tmp_path):
    def interrupt(step):
        if step == 4:
            raise KeyboardInterrupt

    schedule = Schedule(6, 1e-3, 5, optimiser=optimiser)
    run = Run(device="cuda", resume_file=tmp_path / "state.pt", resume_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        preferences(on("cuda"), run, schedule, interrupt)
    whole = preferences(on("cuda"), Run(device="cuda"), schedule)
    assert preferences(on("cuda"), run, schedule) == pytest.approx(whole, rel=1e-4)


def test_a_released_model_trains_after_it_has_sampled(tmp_path):
    model = load_lm(f"llasa:{tiny_models.causal_lm(tmp_path)}", {}, "cuda")
    prompt = Prompt("p", "hi")
    (candidate,) = sample(model, [prompt], Sampling(max_tokens=5), 0)
    model.token_logprobs([prompt], [candidate.codes]).sum().backward()
    assert model.lm.get_output_embeddings().weight.grad.any()
