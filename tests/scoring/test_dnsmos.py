import pytest
from builders import silence
from speechmos import dnsmos as original

from preftts.common.errors import InputError
from preftts.data.audio import Waveform, read_audio
from preftts.scoring import measuring
from preftts.scoring.registry import load_quality_scorer


@pytest.fixture(scope="module")
def scorer():
    return load_quality_scorer("dnsmos", "cpu")


# Whole frames, which take the short cut; not whole; shorter than a frame; past one window.
@pytest.mark.parametrize("samples", [45_440, 45_447, 100, 154_000])
def test_scores_are_those_of_microsofts_package(speech, scorer, samples):
    recording = read_audio(speech / "ljspeech" / "wavs" / "LJ001-0001.wav").at_rate(16_000)
    clip = Waveform(recording.samples[:samples], 16_000)
    theirs = original.run(clip.samples, 16_000)
    assert measuring.predict_mos([scorer], clip) == pytest.approx(
        {
            "dnsmos": theirs["ovrl_mos"],
            "dnsmos_sig": theirs["sig_mos"],
            "dnsmos_bak": theirs["bak_mos"],
        },
        abs=1e-4,
    )


@pytest.mark.parametrize("seconds", [0, 1])
def test_silence_is_the_worst_quality(scorer, seconds):
    assert set(measuring.predict_mos([scorer], silence(seconds)).values()) == {1}


def test_other_weights_are_refused(tmp_path):
    other = original.__file__.replace("dnsmos.py", "dnsmos_models/model_v8.onnx")
    (tmp_path / "text.onnx").write_text("not a model")
    for path in (other, tmp_path / "text.onnx", tmp_path):
        with pytest.raises(InputError, match=r"DNSMOS|holds no"):
            load_quality_scorer(f"dnsmos:{path}", "cpu")
