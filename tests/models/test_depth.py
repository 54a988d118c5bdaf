import pytest
import torch

from preftts.data.records import Candidate, Prompt
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.from_scratch.shapes import LlamaShape
from preftts.models.lm.teacher_forcing import Example, target_logits
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.training.joining import JoinedExamples
from preftts.training.loop import Run
from preftts.training.settings import Schedule
from preftts.training.supervised import train_supervised

CODES, CODEBOOKS = 12, 3
WORDS = {"one": [1, 2, 3], "two": [4, 5, 6, 7, 8, 9], "six": [10, 11, 0]}
PROMPTS = {word: Prompt(word, word, "ann") for word in WORDS}
RECORDINGS = [Candidate(word, word, codes) for word, codes in WORDS.items()]


@pytest.fixture
def model():
    torch.manual_seed(0)
    vectors = torch.randn(CODEBOOKS, CODES, 8)
    return LlamaSpeechLM.untrained(LlamaShape(2, 32, 2, 64), [*PROMPTS.values()], CODES, vectors)


def logits_of(model, *candidates):
    return target_logits(model, [Example.of(model, PROMPTS[c.prompt_id], c) for c in candidates])


@pytest.mark.parametrize("changed", range(6))
def test_a_code_depends_on_all_before_it_and_on_none_after(model, changed):
    other = [11 if place == changed else code for place, code in enumerate(WORDS["two"])]
    before, after = (logits_of(model, Candidate("", "two", c)) for c in (WORDS["two"], other))
    assert (before != after).any(1).tolist() == [place > changed for place in range(7)]


def test_speech_can_end_only_between_frames(model):
    can_end = logits_of(model, RECORDINGS[1])[:, CODES].isfinite()
    assert can_end.tolist() == [True, False, False, True, False, False, True]


def test_a_batch_gives_what_its_examples_give_alone(model):
    batch = [*RECORDINGS, Candidate("", "one", []), Candidate("", "one", [1, 2, 3, 4], True)]
    alone = torch.cat([logits_of(model, candidate) for candidate in batch])
    torch.testing.assert_close(logits_of(model, *batch), alone)


@pytest.mark.parametrize("max_tokens", [12, 13])
def test_the_sampler_takes_the_trainers_likeliest_codes(model, max_tokens):
    prompts = [*PROMPTS.values(), Prompt("long", "one two six", "ann")]
    for prompt, drawn in zip(
        prompts, sample(model, prompts, Sampling(1, 0, max_tokens=max_tokens), 0), strict=True
    ):
        example = Example.of(model, prompt, drawn)
        assert target_logits(model, [example]).argmax(1).tolist() == example.targets.tolist()


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_joined_words_teach_sentences_that_were_never_recorded(model, tmp_path, optimiser):
    examples = JoinedExamples(model, PROMPTS, RECORDINGS, 3, 0.0)
    train_supervised(model, examples, Schedule(400, 1e-2, 16, 20, optimiser=optimiser), 0.0, Run())
    model.save(tmp_path)
    texts = ["two", "one two", "six one", "two six one"]
    prompts = [Prompt(text, text, "ann") for text in texts]
    spoken = sample(LlamaSpeechLM.load(tmp_path), prompts, Sampling(1, 0, max_tokens=30), 0)
    assert [c.stream for c in spoken] == [
        [code for word in text.split() for code in WORDS[word]] for text in texts
    ]


def test_only_one_speakers_recordings_are_joined(model):
    prompts = PROMPTS | {"two": Prompt("two", "two")}
    examples = JoinedExamples(model, prompts, RECORDINGS, 4, 0.0)
    drawn = [examples[0].targets.tolist() for _ in range(100)]
    assert {code for codes in drawn for code in codes} == {*WORDS["one"], *WORDS["six"], CODES}
    assert {len(codes) for codes in drawn} == {4, 7, 10, 13}


def test_a_share_of_the_joined_recordings_is_drawn_from_all_speakers(model):
    prompts = PROMPTS | {"two": Prompt("two", "two")}
    examples = JoinedExamples(model, prompts, RECORDINGS, 2, 0.6)
    borrowed = sum(WORDS["two"][0] in examples[0].targets for _ in range(2000))
    assert borrowed / 2000 == pytest.approx(1 / 2 * 0.6 * 1 / 3, abs=0.02)
