from itertools import permutations

import numpy as np
import pytest
import torch
from builders import RATE, silence, vowels

from preftts import cer
from preftts.common.errors import InputError
from preftts.data.records import Prompt
from preftts.from_scratch.codec_training import train_codec
from preftts.from_scratch.conv import ConvStack, pad_frames
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.from_scratch.recogniser_training import train_recogniser
from preftts.from_scratch.shapes import ConvShape, LlamaShape
from preftts.from_scratch.world_codec import WorldCodec
from preftts.scoring.pitch.contours import f0_rmse, track_pitch
from preftts.scoring.registry import load_recogniser
from preftts.training.loop import Run
from preftts.training.settings import Schedule

ORDERS = ["".join(letters) for size in (2, 3, 4) for letters in permutations("aeiou", size)]
TEXTS, UNSEEN = ORDERS[::3], ORDERS[1::9]


@pytest.fixture(scope="module")
def codec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codec")
    clips = [vowels(text, f0) for text in TEXTS for f0 in (120, 200)]
    train_codec(clips, 48, ConvShape(1, 32), Schedule(60, 3e-3, 8), Run()).save(folder)
    return WorldCodec.load(folder)


def test_words_and_pitch_survive_the_codec(codec, tmp_path):
    clips = [(vowels(text, f0), text) for text in TEXTS for f0 in (120, 200)]
    clips += [(codec.decode(codec.encode(waveform)[0]), text) for waveform, text in clips]
    train_recogniser(clips, ConvShape(1, 64), Schedule(400, 3e-3, 8), Run()).save(tmp_path)
    heard = load_recogniser(f"trained:{tmp_path}", "cpu").transcribe(
        [codec.decode(codec.encode(vowels(text, 200))[0]) for text in UNSEEN], [None] * len(UNSEEN)
    )
    assert np.mean(list(map(cer, UNSEEN, heard, strict=True))) < 0.15
    original = vowels("oiaue", 200)
    decoded = codec.decode(codec.encode(original)[0])
    assert decoded.seconds == pytest.approx(original.seconds, abs=0.05)
    assert f0_rmse(*(track_pitch(w, "dio", RATE) for w in (decoded, original))) < 0.1


@pytest.mark.parametrize("count", [0, 1, 3])
def test_few_codes_decode(codec, count):
    samples = codec.decode([1] * count).samples
    assert len(samples) == 640 * count
    assert np.isfinite(samples).all()


@pytest.mark.parametrize("seconds", [0.001, 0.5])
def test_short_and_silent_audio_encodes(codec, seconds):
    assert [bool(codes) for codes in codec.encode(silence(seconds), shifts=4)] == [True] * 4


def test_too_little_audio_is_explained():
    with pytest.raises(InputError, match=r"lower codec\.codes"):
        train_codec([vowels("a")], 1024, ConvShape(), Schedule(1, 1e-3), Run())


def test_padding_does_not_reach_a_clip():
    stack, clips = ConvStack(3, 2, ConvShape(3, 8)), [torch.randn(4, 3), torch.randn(9, 3)]
    torch.testing.assert_close(stack(*pad_frames(clips))[0, :4], stack(clips[0][None])[0])


def test_a_saved_model_keeps_its_vocabulary(tmp_path):
    prompts = [Prompt("a", "the old king", "ann"), Prompt("b", "the old queen", "bob")]
    LlamaSpeechLM.untrained(LlamaShape(1, 8, 2, 8), prompts, 10, torch.randn(10, 4)).save(tmp_path)
    model = LlamaSpeechLM.load(tmp_path)
    speaker, *words, start = model.prompt_ids(Prompt("c", "The old queen", "bob"))
    assert (model.end_class, start, speaker, len(words)) == (10, 11, 13, 3)
    assert len(model.head()[0]) == 11
    unseen = model.prompt_ids(Prompt("d", "你好"))[:-1]
    assert 14 <= min(unseen) <= max(unseen) < model.module.config.vocab_size
    with pytest.raises(InputError, match="never heard speaker 'eve'"):
        model.prompt_ids(Prompt("e", "the king", "eve"))
