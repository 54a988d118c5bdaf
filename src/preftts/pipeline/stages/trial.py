"""The preflight: one prompt through every model and scorer that the workflow does not train."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from preftts.data.audio import Waveform
from preftts.data.records import Candidate, Prompt, Voice
from preftts.errors import InputError, raise_problems
from preftts.models.cosyvoice import CosyVoice2
from preftts.models.cosyvoice_codec import CosyVoiceCodec
from preftts.models.mimi import Mimi
from preftts.models.protocols import Codec, SpeechLM
from preftts.models.settings import CODEC_RATE
from preftts.pipeline import formats
from preftts.pipeline.job import Job
from preftts.sampling.sampler import sample
from preftts.sampling.settings import Sampling
from preftts.scoring import metrics, registry
from preftts.scoring.languages import WAY_ON
from preftts.scoring.pitch import track_pitch
from preftts.text.error_rates import Counting
from preftts.text.tags import Tags
from preftts.training.logprobs import Example, sequence_logprobs, target_logits

SAMPLED_CODES, COMPARED_CODES = 50, 4
CHECKED_RECORDINGS = 9
MAX_RECORDINGS_CER = 0.3
LOGPROB_TOLERANCE = 0.02  # GPUs round matrix products


def trial(job: Job) -> None:
    lines, problems = [], []
    for title, check in _Trial(job).checks():
        try:
            lines.append(f"- {title}: {check()}")
        except InputError as error:
            problems.append(f"{title}: {error}")
    raise_problems(problems)
    (job.out / "report.md").write_text("\n".join(["Preflight passed.", "", *lines, ""]), "utf-8")


class _Trial:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.prompt = next(iter(formats.read_prompts(job.inputs["prompts"]).values()))
        self.codec: Codec | None = None
        found = {
            role: clip.waveform
            for role in ("voices", "audio")
            for clip in formats.read_clips(job.inputs[role], prompts=[self.prompt.id])
        }
        self.is_recorded = "audio" in found
        # For a text alone, any sound shows that the scorers and the codec run.
        self.recording = found.get("audio") or found.get("voices") or _tone()
        self.voice = found.get("voices", self.recording)

    def checks(self) -> Iterator[tuple[str, Callable[[], str]]]:
        job = self.job
        for noun, check in {
            registry.RECOGNISERS.noun: self._recognise,
            registry.SPEAKER_ENCODERS.noun: self._embed,
            registry.QUALITY_SCORERS.noun: self._assess,
        }.items():
            yield from ((f"`{name}`", partial(check, name)) for name in job.local[noun])
        yield f"`{job.params['pitch']}`", self._track
        if job.backends.codec:
            yield f"`{job.backends.codec.name}`", self._resynthesise
        if job.backends.model:
            yield f"`{job.backends.model.name}`", self._speak

    def _recognise(self, name: str) -> str:
        recogniser = registry.load_recogniser(name, self.job.device)
        texts = formats.read_prompts(self.job.inputs["texts"])
        clips = list(formats.read_clips(self.job.inputs["audio"], at_most=CHECKED_RECORDINGS))
        if not clips:
            (heard,) = metrics.transcribe(recogniser, [self.recording], [self.prompt.language])
            return f"hears {heard!r} in a stand-in clip"
        prompts = [texts[clip.prompt_id] for clip in clips]
        waveforms, languages = [c.waveform for c in clips], [p.language for p in prompts]
        transcripts = metrics.transcribe(recogniser, waveforms, languages)
        counting = Counting(Tags(**self.job.params["spelling"]))
        return _judge_recordings(
            prompts, transcripts, counting, name in self.job.local["unchecked"]
        )

    def _embed(self, name: str) -> str:
        encoder = registry.load_speaker_encoder(name, self.job.device)
        one, other = metrics.embed(encoder, [self.recording, self.voice])
        if one is None or other is None:
            return "finds no speech in the recording or its voice"
        return f"similarity {one @ other:.3f} between the recording and its voice"

    def _assess(self, name: str) -> str:
        ratings = metrics.assess(
            registry.load_quality_scorer(name, self.job.device), self.recording
        )
        return ", ".join(f"{metric} {value:.2f}" for metric, value in ratings.items())

    def _track(self) -> str:
        f0 = track_pitch(self.recording, self.job.params["pitch"], self.recording.rate).f0
        return f"{(f0 > 0).mean():.0%} of the recording is voiced"

    def _resynthesise(self) -> str:
        codec = self.job.backends.load_codec(None, self.job.device)
        codes = codec.encode(self.recording)[0]
        audio = codec.decode(codes, self.voice)
        (self.job.out / "resynthesis.flac").write_bytes(audio.to_flac())
        self.codec = codec
        return f"{self.recording.seconds:.2f} s to {len(codes)} codes to {audio.seconds:.2f} s"

    def _speak(self) -> str:
        job, codec = self.job, self.codec
        model = job.backends.load_model(None, job.device)
        raise_problems(
            [
                f"{where}: the model has no token {tag}: under tags.model, map it to a spelling "
                "that it has, or fine-tune it on the tag with a `base` section"
                for tag, where in job.params["tags"].items()
                if not model.knows_tag(tag)
            ]
        )
        if codec is None:
            return "loads"
        check_codec_fits(model, codec)
        prompt = self.prompt
        if voice := formats.read_prompts(job.inputs["voice_texts"]).get(prompt.id):
            prompt = replace(prompt, voice=Voice(voice.text, codec.encode(self.voice)[0]))
        sampling = Sampling(**job.params["sampling"] | {"max_tokens": SAMPLED_CODES})
        (candidate,) = sample(model, [prompt], sampling, seed=0)
        audio = codec.decode(candidate.codes, self.voice)
        (job.out / "sample.flac").write_bytes(audio.to_flac())
        found = f"samples {len(candidate.codes)} codes; {self._loss(model, codec, prompt)}"
        if isinstance(model, CosyVoice2) and isinstance(codec, CosyVoiceCodec):
            found += f"; {_compare_with_upstream(model, codec, prompt, candidate)}"
        return found

    def _loss(self, model: SpeechLM, codec: Codec, prompt: Prompt) -> str:
        """Near chance, it shows a wrong template or codec."""
        if not self.is_recorded:
            return "the prompt has no recording to take its loss on"
        example = Example.of(model, prompt, Candidate("", "", codec.encode(self.recording)[0]))
        precision = self.job.params.get("precision", "float32")
        with torch.inference_mode():
            loss = -sequence_logprobs(model, [example], precision).item() / len(example.targets)
        if not math.isfinite(loss):
            raise InputError("its loss on the recording is not finite")
        return f"loss {loss:.2f} on the recording, chance being {math.log(model.code_count):.2f}"


def check_codec_fits(model: SpeechLM, codec: Codec) -> None:
    if model.code_count != codec.code_count:
        raise InputError(f"it has {model.code_count} codes, but the codec {codec.code_count}")
    if model.depth and isinstance(codec, Mimi) and model.depth.codebooks != codec.codebooks:
        raise InputError(
            f"it has {model.depth.codebooks} codebooks, but codec.options gives {codec.codebooks}"
        )


def _judge_recordings(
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
    times = np.arange(CODEC_RATE) / CODEC_RATE
    return Waveform((0.3 * np.sin(2 * np.pi * 200 * times)).astype(np.float32), CODEC_RATE)


@torch.inference_mode()
def _compare_with_upstream(
    model: CosyVoice2, codec: CosyVoiceCodec, prompt: Prompt, candidate: Candidate
) -> str:
    codes = candidate.codes[:COMPARED_CODES]
    example = Example.of(model, prompt, Candidate("", "", codes))
    ours = target_logits(model, [example]).log_softmax(1).cpu()
    gap = (ours - codec.upstream_logprobs(model, prompt, codes)).abs().max().item()
    if not gap <= LOGPROB_TOLERANCE:
        raise InputError(
            f"our log-probabilities differ from upstream's by {gap:.3g}. Check that the worker's "
            "interpreter has the transformers version that upstream pins, since under 5 its "
            "cached decoding is wrong"
        )
    return f"log-probabilities within {gap:.1e} of upstream's"
