import numpy as np
import pytest
import torch
from builders import vowels
from transformers import MimiModel

from preftts.common.errors import InputError
from preftts.data.audio import Waveform, read_audio
from preftts.data.codes import frames_of
from preftts.from_scratch.llama import LlamaSpeechLM
from preftts.from_scratch.shapes import LlamaShape
from preftts.models.codecs.mimi import Mimi
from preftts.models.registry import check_codec_fits

SOURCE = "kyutai/mimi"


@pytest.fixture(scope="module")
def codec():
    return Mimi(SOURCE, {"codebooks": 4}, "cpu")


@torch.inference_mode()
def test_codes_and_audio_are_those_of_transformers(codec, speech):
    clip = read_audio(next((speech / "ljspeech" / "wavs").glob("*0002.wav"))).at_rate(24_000)
    clip = Waveform(clip.samples[: 20 * 1920], clip.rate)
    theirs = MimiModel.from_pretrained(SOURCE)
    expected = theirs.encode(torch.tensor(clip.samples)[None, None], num_quantizers=4).audio_codes
    ((codes,),) = codec.encode([clip])
    assert codes.tolist() == expected[0].T.tolist()
    audio = theirs.decode(expected).audio_values[0, 0]
    np.testing.assert_allclose(codec.decode([codes], [None])[0].samples, audio, atol=1e-4)


@pytest.mark.parametrize(("count", "frames"), [(0, 0), (3, 0), (4, 1), (11, 2)])
def test_whole_frames_are_decoded(codec, count, frames):
    (audio,) = codec.render([frames_of([7] * count + [2048, 7, 7, 7, 7], 4)], [None])
    assert len(audio.samples) == 1920 * frames


def test_each_shift_starts_later_in_the_frame(codec):
    clip = vowels("aeiou").at_rate(24_000)
    ((_, later),) = codec.encode([clip], shifts=2)
    assert np.array_equal(later, codec.encode([Waveform(clip.samples[960:], clip.rate)])[0][0])
    assert codec.code_vectors.shape == (4, 2048, 256)


@pytest.mark.parametrize("options", [{"codebooks": 33}, {"precision": "int8"}, {"books": 2}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Mimi(SOURCE, options, "cpu")


def test_preflight_refuses_a_model_of_other_codebooks(codec):
    def model(codebooks):
        return LlamaSpeechLM.untrained(
            LlamaShape(1, 8, 2, 8), [], 2048, codec.code_vectors[:codebooks]
        )

    check_codec_fits(model(4), codec)
    with pytest.raises(InputError, match=r"it has 3 codebooks, but codec\.options gives 4"):
        check_codec_fits(model(3), codec)
