import copy

import librosa
import numpy as np
import pytest
import torch
from builders import RATE, read_jsonl, silence, vowels

import preftts
from preftts.common.errors import InputError
from preftts.data.audio import Waveform, read_audio
from preftts.data.audio.spectra import mel_power
from preftts.data.records import Prompt
from preftts.models.layers import has_bfloat16
from preftts.scoring import measuring
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.registry import computable
from preftts.scoring.pitch.contours import HOP, Contour, f0_rmse, track_pitch
from preftts.scoring.precision import lower_precision
from preftts.scoring.registry import load_recogniser, load_speaker_encoder
from preftts.scoring.scorer import score_clips
from preftts.text.error_rates import Counting

WAV2VEC, WHISPER = "ctc:facebook/wav2vec2-base-960h", "whisper:openai/whisper-tiny"


def contour(*f0):
    return Contour(np.float32(f0), np.arange(len(f0), dtype=np.float32)[:, None])


@pytest.fixture(scope="module")
def encoder():
    return load_speaker_encoder("resemblyzer", "cpu")


@pytest.fixture(scope="module")
def recordings(speech):
    rows = read_jsonl(speech / "ljspeech" / "scored.jsonl")
    return [(read_audio(speech / "ljspeech" / row["reference_audio"]), row["text"]) for row in rows]


def test_only_frames_voiced_on_both_sides_count():
    assert f0_rmse(contour(0, 200, 200), contour(200, 200, 0)) == 0
    assert f0_rmse(contour(100, 200), contour(200, 200)) == pytest.approx(np.log(2) / np.sqrt(2))
    assert f0_rmse(contour(0, 0, 200), contour(200, 0, 0)) is None


@pytest.mark.parametrize("tracker", ["harvest", "dio"])
@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_a_known_pitch_ratio_is_measured_across_tempo_and_rate(tracker, rate):
    clips = vowels("aiu", 180, rate), vowels("aiu", 150, seconds_each=0.3)
    distance = f0_rmse(*(track_pitch(clip, tracker, rate) for clip in clips))
    assert distance == pytest.approx(np.log(180 / 150), abs=0.02)


@pytest.mark.parametrize("start", [65, 120, 330])
def test_the_cheap_tracker_follows_a_glide_in_noise_and_invents_no_pitch(start):
    f0 = start * 2 ** np.linspace(0, 0.8, RATE)
    phase = 2 * np.pi * np.cumsum(f0) / RATE
    # Without its fundamental, as over a telephone.
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(2, 7))
    samples = np.r_[voice, np.zeros(RATE)] + np.random.default_rng(0).normal(0, 0.15, 2 * RATE)
    found = track_pitch(Waveform(np.float32(samples / 4), RATE), "autocorrelation", RATE).f0
    np.testing.assert_allclose(found[3:60], f0[::HOP][3:60], rtol=0.03)
    assert not found[66:].any()


def test_dio_names_the_cheap_tracker():
    tracks = (track_pitch(vowels("ai"), name, RATE).f0 for name in ("dio", "autocorrelation"))
    np.testing.assert_array_equal(*tracks)


def test_mel_power_matches_librosa():
    samples = vowels("ae").samples
    expected = librosa.feature.melspectrogram(
        y=samples, sr=RATE, n_fft=400, hop_length=160, n_mels=40
    )
    np.testing.assert_allclose(mel_power(samples, 160), expected.T, rtol=1e-3, atol=1e-7)


def test_batched_embeddings_match_resemblyzer_clip_by_clip(encoder, recordings):
    from resemblyzer import preprocess_wav

    clips = [waveform for waveform, _ in recordings[:3]]
    for clip, embedding in zip(clips, encoder.embed(clips), strict=True):
        expected = encoder.model.embed_utterance(preprocess_wav(clip.samples, clip.rate))
        np.testing.assert_allclose(embedding, expected, atol=1e-3)


@pytest.mark.parametrize("name", [WAV2VEC, WHISPER])
def test_recognisers_hear_real_speech_whatever_the_batch(name, recordings):
    recogniser = load_recogniser(name, "cpu")
    (short, text), (long, _) = recordings[1], recordings[3]
    click = Waveform(np.full(3, 0.5, np.float32), RATE)
    batch = measuring.transcribe(recogniser, [long, silence(1), short, click], ["en"] * 4)
    assert batch[1:3] == ["", *recogniser.transcribe([short], ["en"])]
    assert preftts.cer(text, batch[2]) < 0.15


@pytest.mark.parametrize("name", [WAV2VEC, WHISPER, "resemblyzer"])
def test_bfloat16_barely_moves_a_score(name, recordings):
    if not has_bfloat16("cpu"):
        pytest.skip("this processor has no bfloat16")
    clip, _ = recordings[1]
    scorer = (load_recogniser if ":" in name else load_speaker_encoder)(name, "cpu")
    plain = copy.deepcopy(scorer)
    lower_precision(scorer, "bfloat16", "cpu")
    assert next(scorer.model.parameters()).dtype == torch.bfloat16
    if ":" in name:
        assert preftts.cer(*(s.transcribe([clip], ["en"])[0] for s in (plain, scorer))) < 0.05
    else:
        scores = [np.dot(*s.embed([clip, recordings[7][0]])) for s in (plain, scorer)]
        assert scores[1] == pytest.approx(scores[0], abs=0.005)


def test_whisper_hears_past_thirty_seconds(recordings):
    waveforms, texts = zip(*recordings[:5], strict=True)
    joined = Waveform(np.concatenate([w.samples for w in waveforms]), waveforms[0].rate)
    assert joined.seconds > 34
    (heard,) = load_recogniser(WHISPER, "cpu").transcribe([joined], ["en"])
    assert preftts.cer(" ".join(texts), heard) < 0.08


def test_a_checkpoint_without_its_head_is_refused(tmp_path):
    from transformers import AutoProcessor, Wav2Vec2Config, Wav2Vec2Model

    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    Wav2Vec2Model(Wav2Vec2Config(**shape, conv_dim=[8] * 7)).save_pretrained(tmp_path)
    AutoProcessor.from_pretrained(WAV2VEC.removeprefix("ctc:")).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="lm_head"):
        load_recogniser(f"ctc:{tmp_path}", "cpu")


def scores_of(encoder, clip, reference, tracker="dio", truncated=False):
    measured = Clip(
        Prompt("p", "ai"),
        {},
        Counting(),
        ["embedding", "contour"],
        failure="empty" if not len(clip.samples) else "truncated" if truncated else None,
        embedding=measuring.embed(encoder, [clip])[0],
        voice_embedding=measuring.embed(encoder, [reference])[0],
        contour=track_pitch(clip, tracker, RATE),
        reference_contour=track_pitch(reference, tracker, RATE),
    )
    (fields,) = score_clips([("the clip", measured)], computable(["sim", "f0_rmse"]))
    return fields["sim"], fields["f0_rmse"], fields["broken"]


@pytest.mark.parametrize("tracker", ["harvest", "dio"])
def test_broken_clips_get_the_worst_of_what_cannot_be_measured(encoder, tracker):
    voice = vowels("aiueo")
    click = Waveform(np.full(100, 0.5, np.float32), RATE)
    assert scores_of(encoder, silence(0), voice, tracker) == (0, 1, "empty")
    assert scores_of(encoder, silence(1), voice, tracker) == (0, 1, "unvoiced")
    assert scores_of(encoder, click, voice, tracker) == (0, 1, "unvoiced")
    cut = scores_of(encoder, voice, voice, tracker, truncated=True)
    assert cut == (pytest.approx(1), 0, "truncated")


def test_a_silent_reference_is_not_the_clips_fault(encoder):
    assert scores_of(encoder, vowels("aiueo"), silence(1)) == (None, None, None)
