"""CosyVoice, Llasa and NeuTTS on our sampler and trainer."""

import json
import shutil

import numpy as np
import pytest
import tiny_models
import torch
from builders import vowels
from transformers import AutoModelForCausalLM, AutoTokenizer

from preftts.common.errors import InputError
from preftts.data.codes import frames_of
from preftts.data.records import Candidate, Prompt, Voice
from preftts.models.codecs.codec import ClipByClip
from preftts.models.lm.teacher_forcing import Example, target_logits
from preftts.models.registry import CODECS, MODELS
from preftts.sampling.decoder import Decoder
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.training.logprobs import sequence_logprobs

VOICED = Prompt("p", "Hi [laughter]", voice=Voice("Yes.", [5, 0]))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    return {
        "cosyvoice2": tiny_models.cosyvoice(root / "2"),
        "cosyvoice3": tiny_models.cosyvoice(root / "3", version=3),
        "llasa": tiny_models.causal_lm(root / "llasa"),
        "neutts": tiny_models.causal_lm(root / "neutts", "<|speech_{}|>"),
        "xcodec2": tiny_models.neural_codec(root / "xcodec2"),
        "neucodec": tiny_models.neural_codec(root / "neucodec", "NeuCodec"),
    }


def load(kind, folder, **options):
    return MODELS.create(f"{kind}:{folder}", options, "cpu")


@torch.inference_mode()
def logits(model, prompt=VOICED, codes=(1, 2, 3)):
    return target_logits(model, [Example.of(model, prompt, Candidate("c", "p", list(codes)))])


def spelt(model, prompt):
    """A CosyVoice prompt, with each row of the speech and marker tables as its number."""
    first = model.qwen.config.vocab_size
    ids = model.prompt_ids(prompt)
    return "".join(model.tokenizer.decode(i) if i < first else f"({i - first})" for i in ids)


@pytest.mark.parametrize(
    ("kind", "prompt", "expected"),
    [
        ("cosyvoice2", VOICED, "(6564)Yes.Hi [laughter](6565)(5)(0)"),
        ("cosyvoice2", Prompt("p", "Hi", voice=Voice("", [5])), "(6564)Hi(6565)"),
        ("cosyvoice2", Prompt("p", "Sad<|endofprompt|>Hi", voice=VOICED.voice),
         "(6564)Sad<|endofprompt|>Hi(6565)"),
        ("cosyvoice3", VOICED,
         "(6561)You are a helpful assistant.<|endofprompt|>Yes.Hi [laughter](6563)(5)(0)"),
    ],
)  # fmt: skip
def test_cosyvoice_prompts(folders, kind, prompt, expected):
    assert spelt(load(kind, folders[kind]), prompt) == expected


def test_cosyvoice3_ends_on_its_own_token(folders):
    model = load("cosyvoice3", folders["cosyvoice3"])
    assert Example.of(model, VOICED, Candidate("c", "p", [4])).targets.tolist() == [4, 6562]


@pytest.mark.parametrize(
    ("kind", "other"), [("cosyvoice2", "cosyvoice3"), ("cosyvoice3", "cosyvoice2")]
)
def test_one_cosyvoice_is_not_read_with_the_others_layout(folders, kind, other):
    with pytest.raises(InputError, match=f"has the layout of {other}"):
        load(kind, folders[other])


def test_llasas_prompt_has_no_date_of_today_and_spells_codes_as_tokens(folders):
    model = load("llasa", folders["llasa"])
    assert model.tokenizer.decode(model.prompt_ids(VOICED)) == (
        "<|begin_of_text|>Today: 26 Jul 2024\nuser: Convert the text to speech:"
        "<|TEXT_UNDERSTANDING_START|>Yes. Hi [laughter]<|TEXT_UNDERSTANDING_END|><|eot_id|>"
        "assistant: <|SPEECH_GENERATION_START|><|s_5|><|s_0|>"
    )
    assert model.tokenizer.decode(model.code_ids(torch.tensor([0]))) == "<|s_0|>"


def test_neutts_is_given_phonemes(folders):
    model = load("neutts", folders["neutts"])
    assert model.tokenizer.decode(model.prompt_ids(VOICED)) == (
        "<|begin_of_text|>user: Convert the text to speech:<|TEXT_PROMPT_START|>jˈɛs. hˈaɪ "
        "[laughter]<|TEXT_PROMPT_END|>\nassistant:<|SPEECH_GENERATION_START|><|speech_5|><|speech_0|>"
    )
    assert min(len(c.stream) for c in sample(model, [VOICED], Sampling(4, max_tokens=60), 0)) >= 50


def test_any_template_fits_and_text_in_it_stays_text(folders):
    options = {"template": "{a} {text}:", "code_token": "<|s_{}|>", "end_token": "<|eot_id|>"}
    model = load("causal", folders["llasa"], **options)
    assert model.tokenizer.decode(model.prompt_ids(Prompt("p", "{text}"))[1:]) == "{a} {text}:"
    with pytest.raises(InputError, match=r"control token <\|s_3\|>"):
        model.prompt_ids(Prompt("p", "say <|s_3|>"))
    with pytest.raises(InputError, match=r"no token <\|c0\|>"):
        load("causal", folders["llasa"], **options | {"code_token": "<|c{}|>"})
    with pytest.raises(InputError, match="tempalte"):
        load("llasa", folders["llasa"], tempalte="")


def test_the_speech_head_is_the_models_own_rows(folders):
    model, theirs = (
        load("llasa", folders["llasa"]),
        AutoModelForCausalLM.from_pretrained(folders["llasa"]),
    )
    classes = [*(f"<|s_{code}|>" for code in range(64)), "<|SPEECH_GENERATION_END|>"]
    ids = model.tokenizer.convert_tokens_to_ids(classes)
    expected = theirs(torch.tensor([model.prompt_ids(VOICED) + ids[1:4]])).logits[0, -4:, ids]
    torch.testing.assert_close(logits(model), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["cosyvoice2", "cosyvoice3", "llasa"])
@torch.inference_mode()
def test_cached_and_uncached_decoding_agree(folders, kind):
    model, codes = load(kind, folders[kind]), [3, 9, 27, 0, 63]
    decoder = Decoder(model)
    first, cache = decoder.prefill([model.prompt_ids(VOICED)], 1, len(codes))
    cached = torch.cat([first, *(decoder.step(torch.tensor([code]), cache) for code in codes)])
    torch.testing.assert_close(cached, logits(model, codes=codes), atol=1e-4, rtol=0)


def test_three_text_and_four_speech_tokens_give_five_scored_positions(folders):
    model, prompt = load("cosyvoice2", folders["cosyvoice2"]), Prompt("p", "abc")
    found = logits(model, prompt, [5, 6, 7, 8]).log_softmax(1)
    example = Example.of(model, prompt, Candidate("c", "p", [5, 6, 7, 8]))
    assert len(found) == 5
    expected = found[range(5), [5, 6, 7, 8, 6561]].sum().item()
    assert sequence_logprobs(model, [example]).item() == pytest.approx(expected)


def test_sequences_of_one_length_score_by_their_speech_and_not_by_their_padding(folders):
    model = load("cosyvoice2", folders["cosyvoice2"])
    sides = [
        Example.of(model, VOICED, Candidate("c", "p", c)) for c in ([5, 6, 7], [8, 9, 10], [1] * 9)
    ]
    chosen, rejected = sequence_logprobs(model, sides[:2]).tolist()
    assert abs(chosen - rejected) > 0.1
    assert sequence_logprobs(model, sides).tolist()[:2] == pytest.approx([chosen, rejected])


@pytest.mark.parametrize(("bias", "ratio", "truncated"), [(99, 2, False), (-99, 20, True)])
def test_cosyvoice_speaks_between_2_and_20_codes_for_a_token(folders, bias, ratio, truncated):
    model = load("cosyvoice2", folders["cosyvoice2"])
    model.decoder.bias.data[6561:] = torch.tensor([-99, bias, -99])
    prompts = [Prompt(text, text, voice=VOICED.voice) for text in ("a", "abc")]
    candidates = sample(model, prompts, Sampling(top_k=25, top_p=0.8, repetition_window=10), 0)
    assert [(len(c.stream), c.truncated) for c in candidates] == [
        (n * ratio, truncated) for n in (1, 3)
    ]
    assert (6561 in Example.of(model, prompts[0], candidates[0]).targets) != truncated


@pytest.mark.parametrize("wrap", [lambda s: s | {"epoch": 1, "step": 2}, lambda s: {"module": s},
                                  lambda s: {f"module.{k}": v for k, v in s.items()}])  # fmt: skip
def test_a_trainers_checkpoint_loads(folders, tmp_path, wrap):
    folder = shutil.copytree(folders["cosyvoice2"], tmp_path / "copy")
    torch.save(wrap(torch.load(folder / "llm.pt")), folder / "llm.pt")
    assert logits(load("cosyvoice2", folder)).equal(
        logits(load("cosyvoice2", folders["cosyvoice2"]))
    )


@pytest.mark.parametrize("kind", ["cosyvoice2", "cosyvoice3"])
def test_a_cosyvoice_export_has_exactly_the_released_weights(folders, tmp_path, kind):
    load(kind, folders[kind]).export(tmp_path / "out", str(folders[kind]))
    before, after = (torch.load(folder / "llm.pt") for folder in (folders[kind], tmp_path / "out"))
    torch.testing.assert_close(after, before, atol=0, rtol=0)
    assert (tmp_path / "out" / "flow.pt").exists()
    config = json.loads((tmp_path / "out" / "CosyVoice-BlankEN" / "config.json").read_text())
    assert config["rope_theta"] == 1e6  # where transformers 4 looks for it


@pytest.mark.parametrize("kind", ["cosyvoice2", "llasa"])
def test_new_tags_survive_an_export(folders, tmp_path, kind):
    model, prompt = load(kind, folders[kind]), Prompt("p", "[uhm] so [shh][question-ah]")
    before = logits(model, Prompt("p", "so"))
    assert not model.knows_tag("[uhm]")
    assert model.learn_names([prompt])
    torch.testing.assert_close(logits(model, Prompt("p", "so")), before)
    model.export(tmp_path / "out", str(folders[kind]))
    again = load(kind, tmp_path / "out")
    assert again.prompt_ids(prompt) == model.prompt_ids(prompt)
    assert logits(again, prompt).equal(logits(model, prompt))
    inner = tmp_path / "out" / ("" if kind == "llasa" else "CosyVoice-BlankEN")
    rows = AutoModelForCausalLM.from_pretrained(inner).config.vocab_size
    assert AutoTokenizer.from_pretrained(inner).encode("[uhm]")[-1] == rows - 1


@pytest.fixture(scope="module")
def stand_in(folders):
    return CODECS.create(f"cosyvoice:{folders['cosyvoice2']}", tiny_models.STAND_IN, "cpu")


@pytest.mark.parametrize(
    ("kind", "per_second", "rate"),
    [("xcodec2", 50, 16_000), ("neucodec", 50, 24_000), ("cosyvoice", 25, 24_000)],
)
def test_codecs_take_any_number_of_codes_and_never_a_stop_token(
    folders, stand_in, kind, per_second, rate
):
    codec = stand_in if kind == "cosyvoice" else CODECS.create(f"{kind}:{folders[kind]}", {}, "cpu")
    voice = vowels("aiueo", rate=22_050)
    (codes,) = codec.encode(voice, shifts=4)
    assert len(codes) == pytest.approx(per_second, abs=1)
    for count in (0, 1, 3):
        audio = codec.decode(codes[:count], voice)
        assert (audio.rate, len(audio.samples)) == (rate, count * rate // per_second)
    stopped, plain = (
        ClipByClip(codec).render([frames_of(c)], [voice])[0].samples
        for c in ([1, 2, codec.code_count + 1], [1, 2])
    )
    assert np.array_equal(stopped, plain)


def test_the_worker_shortens_silences_as_upstream_does(stand_in):
    assert stand_in.decode([7] * 9 + [1, 7], vowels("ai")).seconds == 7 / 25


def test_a_worker_outlives_an_error_and_its_death_is_no_hang(folders):
    codec = CODECS.create(f"cosyvoice:{folders['cosyvoice2']}", tiny_models.STAND_IN, "cpu")
    with pytest.raises(InputError, match=r"(?s)failed to decode.*a bad code"):
        codec.decode([6001], vowels("ai"))
    for _ in range(2):
        with pytest.raises(InputError, match=r"(?s)died with status 9.*last words"):
            codec.decode([6000], vowels("ai"))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"python": "no/python"}, "cannot start: no/python"), ({"checkout": "."}, "compute.worker")],
)
def test_a_wrong_interpreter_or_checkout_is_named(folders, change, message):
    with pytest.raises(InputError, match=message):
        CODECS.create(f"cosyvoice:{folders['cosyvoice2']}", tiny_models.STAND_IN | change, "cpu")
