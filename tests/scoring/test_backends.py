"""Every scorer, through its real library."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_scorers
import torch
from builders import RATE, silence, vowels
from safetensors.torch import load_file, save_file

from preftts.common.errors import InputError
from preftts.data.audio import Waveform
from preftts.from_scratch.corpus.piper import speak
from preftts.scoring import measuring, registry

RELEASED = [
    "whisper:openai/whisper-tiny",
    "ctc:facebook/wav2vec2-base-960h",
    "resemblyzer",
    "dnsmos",
]
CLICK = Waveform(np.full(100, 0.5, np.float32), RATE)
CLIPS = [vowels("aiueo"), vowels("oeuia" * 3, 210, 24_000), CLICK, vowels("ua", 120), silence(1)]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    built = {}

    def name(kind):
        if kind in tiny_scorers.BUILDERS and kind not in built:
            built[kind] = tiny_scorers.build(kind, tmp_path_factory.mktemp(kind))
        return built.get(kind, kind)

    return name


@pytest.fixture(scope="module")
def spoken():
    return list(speak("en_US-john-medium", ["Good night.", "The king found my old basket."], 0, 1))


def scorer(name):
    """A function from clips to their scores."""
    kind = name.partition(":")[0]
    if kind in registry.RECOGNISERS:
        recogniser = registry.load_recogniser(name, "cpu")
        return lambda clips: measuring.transcribe(recogniser, clips, ["en"] * len(clips))
    if kind in registry.SPEAKER_ENCODERS:
        encoder = registry.load_speaker_encoder(name, "cpu")
        return lambda clips: [v is not None and v.tolist() for v in measuring.embed(encoder, clips)]
    quality = registry.load_quality_scorer(name, "cpu")
    return lambda clips: [measuring.predict_mos([quality], clip) for clip in clips]


@pytest.mark.parametrize("kind", [*tiny_scorers.BUILDERS, *RELEASED])
def test_a_score_depends_on_neither_batch_nor_order_nor_run(named, spoken, kind):
    clips = spoken + ([] if kind.startswith("whisper") else CLIPS[1:])  # it babbles on a click
    score = scorer(named(kind))
    together = score(clips)
    assert together[0] != together[1]
    torch.manual_seed(1)
    again = scorer(named(kind))
    for other in (score(clips[::-1])[::-1], [again([clip])[0] for clip in clips]):
        for ours, theirs in zip(together, other, strict=True):
            assert ours == pytest.approx(theirs, abs=1e-5)


def test_every_built_in_scorer_is_covered():
    kinds = (registry.RECOGNISERS, registry.SPEAKER_ENCODERS, registry.QUALITY_SCORERS)
    covered = {name.partition(":")[0] for name in (*tiny_scorers.BUILDERS, *RELEASED)}
    assert {kind for found in kinds for kind in found.built_in} - covered == {"trained"}


@pytest.mark.parametrize("kind", ["paraformer", "sensevoice"])
def test_three_silent_clips_give_three_results(named, kind):
    recogniser = registry.load_recogniser(named(kind), "cpu")
    assert len(recogniser.transcribe([silence(1), silence(0), silence(0.01)], [None] * 3)) == 3


def test_sensevoice_writes_no_control_tokens(named):
    recogniser = registry.load_recogniser(named("sensevoice"), "cpu")
    control = recogniser.auto.kwargs["tokenizer"].sp.piece_to_id("<|NEUTRAL|>")
    recogniser.auto.model.ctc.ctc_lo.bias.data[control] = 99
    assert recogniser.auto.generate([CLIPS[0].samples])[0]["text"] == "<|NEUTRAL|>"
    assert recogniser.transcribe(CLIPS[:1], [None]) == [""]


def test_nv_asr_puts_its_own_three_queries_before_the_audio(named):
    recogniser, seen = registry.load_recogniser(named("nv_asr"), "cpu"), []
    model = recogniser.auto.model
    model.encoder.register_forward_pre_hook(lambda _, given: seen.append(given[0].clone()))
    recogniser.transcribe(CLIPS[:1], ["zh"])
    mandarin, event, verbatim = 3, 1, 15
    assert torch.equal(seen[0][0, :3], model.embed.weight[[mandarin, event, verbatim]])


@pytest.mark.parametrize("damage", ["missing", "misshapen"])
@pytest.mark.parametrize("kind", [k for k in tiny_scorers.BUILDERS if k != "nv_asr"])
def test_damaged_weights_are_fatal(named, tmp_path, kind, damage):
    folder = shutil.copytree(Path(named(kind).partition(":")[2]), tmp_path / "copy")
    (path,) = (p for p in folder.iterdir() if p.suffix in (".pt", ".pth", ".ckpt", ".safetensors"))
    read, write = (
        (load_file, save_file) if path.suffix == ".safetensors" else (torch.load, torch.save)
    )
    saved = read(path)
    state = saved.get("model", saved)
    name = [name for name in state if name.endswith(".bias")][-1]
    state[name] = torch.zeros(len(state[name]) + 1)
    if damage == "missing":
        del state[name]
    write(saved, path)
    with pytest.raises(InputError, match=r"lacks|shape|mismatch"):
        scorer(f"{kind}:{folder}")


@pytest.mark.parametrize("kind", tiny_scorers.BUILDERS)
def test_a_folder_without_weights_is_named(tmp_path, kind):
    with pytest.raises(InputError, match=tmp_path.name):
        scorer(f"{kind}:{tmp_path}")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "preftts.scoring.asr.fun_asr", raising=False)
    monkeypatch.setitem(sys.modules, "funasr", None)
    with pytest.raises(InputError, match=r'pip install "preftts\[funasr\]"'):
        scorer("paraformer:anything")
