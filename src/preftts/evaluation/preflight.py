"""Quick checks of released models and scorers. Each says what it found, or raises."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from preftts.common.errors import InputError, raise_problems
from preftts.data.audio import Waveform
from preftts.data.codes import stream_of
from preftts.data.records import Candidate, Prompt, Voice
from preftts.models.codecs.codec import Codec
from preftts.models.codecs.cosyvoice_codec import CosyVoiceCodec
from preftts.models.lm.cosyvoice import CosyVoice2
from preftts.models.lm.teacher_forcing import Example, target_logits
from preftts.models.protocols import SpeechLM
from preftts.models.registry import check_codec_fits
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.scoring import measuring, registry
from preftts.scoring.asr.languages import WAY_ON
from preftts.scoring.pitch.contours import track_pitch
from preftts.text.error_rates import Counting

COMPARED_CODES = 4
MAX_RECORDINGS_CER = 0.3
LOGPROB_TOLERANCE = 0.02  # GPUs round matrix products
TONE_RATE = 16_000


class Checks:
    def __init__(
        self,
        prompt: Prompt,
        recording: Waveform | None,
        voice: Waveform | None,
        device: str,
        out: Path,
    ) -> None:
        """`out` is a folder for the audio that they make."""
        self.prompt, self.device, self.out = prompt, device, out
        self.is_recorded = recording is not None
        # For a text alone, any sound shows that the scorers and the codec run.
        self.recording = recording or voice or _tone()
        self.voice = voice or self.recording
        self.codec: Codec | None = None  # once it has passed

    def recognise(
        self,
        name: str,
        recordings: Sequence[tuple[Prompt, Waveform]],
        counting: Counting,
        is_trusted: bool,
    ) -> str:
        recogniser = registry.load_recogniser(name, self.device)
        prompts, waveforms = zip(*(recordings or [(self.prompt, self.recording)]), strict=True)
        transcripts = measuring.transcribe(recogniser, waveforms, [p.language for p in prompts])
        if not recordings:
            return f"hears {transcripts[0]!r} in a stand-in clip"
        return judge_recordings(prompts, transcripts, counting, is_trusted)

    def embed(self, name: str) -> str:
        encoder = registry.load_speaker_encoder(name, self.device)
        one, other = measuring.embed(encoder, [self.recording, self.voice])
        if one is None or other is None:
            return "finds no speech in the recording or its voice"
        return f"similarity {one @ other:.3f} between the recording and its voice"

    def predict_mos(self, name: str) -> str:
        scorer = registry.load_quality_scorer(name, self.device)
        values = measuring.predict_mos([scorer], self.recording)
        return ", ".join(f"{metric} {value:.2f}" for metric, value in values.items())

    def track(self, tracker: registry.PitchTracker) -> str:
        f0 = track_pitch(self.recording, tracker, self.recording.rate).f0
        return f"{(f0 > 0).mean():.0%} of the recording is voiced"

    def resynthesise(self, codec: Codec) -> str:
        codes = codec.encode([self.recording])[0][0]
        (audio,) = codec.decode([codes], [self.voice])
        (self.out / "resynthesis.flac").write_bytes(audio.to_flac())
        self.codec = codec
        return f"{self.recording.seconds:.2f} s to {codes.size} codes to {audio.seconds:.2f} s"

    def speak(
        self,
        model: SpeechLM,
        tags: Mapping[str, str],
        voice_text: str | None,
        sampling: Sampling,
        precision: str,
    ) -> str:
        raise_problems(
            [
                f"{where}: the model has no token {tag}: under tags.model, map it to a spelling "
                "that it has, or fine-tune it on the tag with a `base` section"
                for tag, where in tags.items()
                if not model.knows_tag(tag)
            ]
        )
        if not (codec := self.codec):
            return "loads"
        check_codec_fits(model, codec)
        prompt = self.prompt
        if voice_text is not None:
            codes = stream_of(codec.encode([self.voice])[0][0])
            prompt = replace(prompt, voice=Voice(voice_text, codes))
        (candidate,) = sample(model, [prompt], sampling, seed=0)
        (audio,) = codec.render([candidate.codes], [self.voice])
        (self.out / "sample.flac").write_bytes(audio.to_flac())
        found = [
            f"samples {len(candidate.stream)} codes",
            self._loss(model, codec, prompt, precision),
        ]
        worker = getattr(codec, "inner", None)
        if isinstance(model, CosyVoice2) and isinstance(worker, CosyVoiceCodec):
            found.append(_compare_with_upstream(model, worker, prompt, candidate))
        return "; ".join(found)

    @torch.inference_mode()
    def _loss(self, model: SpeechLM, codec: Codec, prompt: Prompt, precision: str) -> str:
        """Near chance, it shows a wrong template or codec."""
        if not self.is_recorded:
            return "the prompt has no recording to take its loss on"
        codes = codec.encode([self.recording])[0][0]
        if not math.isfinite(
            loss := -SpeechLM.token_logprobs(model, [prompt], [codes], precision).mean().item()
        ):
            raise InputError("its loss on the recording is not finite")
        return f"loss {loss:.2f} on the recording, chance being {math.log(model.code_count):.2f}"


def judge_recordings(
    prompts: Sequence[Prompt], transcripts: Sequence[str], counting: Counting, is_trusted: bool
) -> str:
    """The median is taken, since a few faulty rows say nothing against the recogniser."""
    scored = sorted(
        (counting.errors(p.text, heard, p.language, ["cer"])["cer"].rate, p.id, p.text, heard)
        for p, heard in zip(prompts, transcripts, strict=True)
    )
    cer, row, text, heard = scored[(len(scored) - 1) // 2]
    found = (
        f"median CER {cer:.0%} on {len(scored)} recordings; it hears {heard!r} in the "
        f"recording of {text!r} (id {row})"
    )
    if cer > MAX_RECORDINGS_CER and not is_trusted:
        raise InputError(
            f"the recordings themselves score above {MAX_RECORDINGS_CER:.0%}, so its scores could "
            f"not be trusted: {found}. Check that the texts belong to the audio, and that the "
            f"recogniser suits their language; {WAY_ON}"
        )
    return found


def _tone() -> Waveform:
    times = np.arange(TONE_RATE) / TONE_RATE
    return Waveform((0.3 * np.sin(2 * np.pi * 200 * times)).astype(np.float32), TONE_RATE)


@torch.inference_mode()
def _compare_with_upstream(
    model: CosyVoice2, codec: CosyVoiceCodec, prompt: Prompt, candidate: Candidate
) -> str:
    start = Candidate("", "", candidate.codes[:COMPARED_CODES])
    ours = target_logits(model, [Example.of(model, prompt, start)]).log_softmax(1).cpu()
    gap = (ours - codec.upstream_logprobs(model, prompt, start.stream)).abs().max().item()
    if not gap <= LOGPROB_TOLERANCE:
        raise InputError(
            f"our log-probabilities differ from upstream's by {gap:.3g}. Check that the worker's "
            "interpreter has the transformers version that upstream pins, since under 5 its "
            "cached decoding is wrong"
        )
    return f"log-probabilities within {gap:.1e} of upstream's"
