from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from preftts.common.errors import InputError, raise_problems
from preftts.data.records import Prompt
from preftts.pipeline.job import Job
from preftts.pipeline.stage import (
    AudioNode,
    Local,
    PromptsNode,
    ReportNode,
    Resources,
    WeightsNode,
    stage,
)
from preftts.pipeline.store import formats
from preftts.sampling.settings import Sampling
from preftts.scoring.registry import PitchTracker
from preftts.text.error_rates import Counting
from preftts.text.tags import Tags, TagSettings
from preftts.training.settings import Precision

CHECKED_RECORDINGS, SAMPLED_CODES = 9, 50


@stage("preflight", version=2, resources=Resources(jobs_per_gpu=1))
class Preflight(ReportNode):
    """One prompt through every model and scorer that the workflow does not train."""

    prompts: PromptsNode  # as the model spells them
    texts: PromptsNode
    audio: AudioNode
    voices: AudioNode
    voice_texts: Sequence[PromptsNode]  # these three hold one node or none
    model: Sequence[WeightsNode]
    codec: Sequence[WeightsNode]
    scorers: list[str]  # the identities of those below
    recognisers: Local[dict[str, bool]]  # each with whether its errors on the recordings may pass
    speaker_encoder: Local[str]
    quality_scorers: Local[list[str]]
    pitch: PitchTracker
    sampling: Sampling
    precision: Precision
    tags: dict[str, str]  # those that the model must know already, and where each stands
    spelling: TagSettings

    def run(self, job: Job) -> None:
        lines, problems = [], []
        for title, check in self._checks(job):
            try:
                lines.append(f"- `{title}`: {check()}")
            except InputError as error:
                problems.append(f"`{title}`: {error}")
        raise_problems(problems)
        formats.write_report(job.out, ["Preflight passed.", "\n".join(lines)])

    def _checks(self, job: Job) -> Iterator[tuple[str, Callable[[], str]]]:
        from preftts.evaluation.preflight import Checks

        prompt = next(iter(formats.read_prompts([self.prompts]).values()))
        recording, voice = (
            next((c.waveform for c in formats.read_clips([node], prompts=[prompt.id])), None)
            for node in (self.audio, self.voices)
        )
        checks, backends = Checks(prompt, recording, voice, job.device, job.out), job.backends
        texts, counting = formats.read_prompts([self.texts]), Counting(Tags(**self.spelling))
        clips = formats.read_clips([self.audio], at_most=CHECKED_RECORDINGS)
        recordings = [(texts[clip.prompt_id], clip.waveform) for clip in clips]
        for name, is_trusted in self.recognisers.items():
            yield name, partial(checks.recognise, name, recordings, counting, is_trusted)
        yield self.speaker_encoder, partial(checks.embed, self.speaker_encoder)
        yield from ((name, partial(checks.predict_mos, name)) for name in self.quality_scorers)
        yield self.pitch, partial(checks.track, self.pitch)
        if codec := backends.codec:
            yield codec.name, lambda: checks.resynthesise(backends.load_codec(None, job.device))
        if model := backends.model:
            yield (
                model.name,
                lambda: checks.speak(
                    backends.load_model(None, job.device),
                    self.tags,
                    self._voice_text(prompt),
                    replace(self.sampling, max_tokens=SAMPLED_CODES),
                    self.precision,
                ),
            )

    def _voice_text(self, prompt: Prompt) -> str | None:
        voice = formats.read_prompts(self.voice_texts).get(prompt.id)
        return voice.text if voice else None
