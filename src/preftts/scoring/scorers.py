"""The scorers that some metrics need, loaded once and run on waveforms in memory."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from joblib import Parallel, delayed

from preftts.common.devices import resolve_device
from preftts.data.audio import Waveform
from preftts.scoring import measuring, registry
from preftts.scoring.clip import Clip, Embedding, Measurement
from preftts.scoring.faults.activity import Activity
from preftts.scoring.faults.inspection import inspect, prompt_script
from preftts.scoring.faults.profiles import measure_profile
from preftts.scoring.metrics.registry import quality_scorers_for
from preftts.scoring.options import ScoreOptions
from preftts.scoring.pitch.contours import Contour, track_pitch
from preftts.scoring.precision import lower_precision

Audio = Mapping[Hashable, Waveform]


@dataclass(frozen=True)
class Take:
    """A clip with the keys of its waveforms, so that one which clips share is measured once."""

    clip: Clip
    audio: Hashable
    voice: Hashable | None
    reference: Hashable | None


class Scorers:
    def __init__(self, options: ScoreOptions, is_all_heard: bool = False) -> None:
        self.options, needs, device = options, options.needs, resolve_device(options.device)
        self.measured: Collection[Measurement] = {*needs, "audio", "inspection"}
        self.recogniser = self.encoder = None
        if "transcript" in needs and not is_all_heard:
            self.recogniser = registry.load_recogniser(options.recogniser_name, device)
        if "embedding" in needs:
            self.encoder = registry.load_speaker_encoder(options.speaker, device)
        for scorer in (self.recogniser, self.encoder):
            lower_precision(scorer, options.precision, device)
        names = quality_scorers_for(options.metrics, options.quality)
        self.quality = [registry.load_quality_scorer(name, device) for name in names]

    def measure(self, takes: Sequence[Take], audio: Audio) -> Iterator[Clip]:
        """Each take's clip, with all that the metrics need and it lacks."""
        heard = self._transcripts(takes, audio)
        embeddings, contours = self._embeddings(takes, audio), self._contours(takes, audio)
        activities = {key: Activity(measure_profile(waveform)) for key, waveform in audio.items()}
        for number, take in enumerate(takes):
            clip, waveform, own = take.clip, audio[take.audio], activities[take.audio]
            script = prompt_script(clip.prompt, self.options.counting.tags)
            examples = activities.get(take.reference), activities.get(take.voice)
            is_unvoiced = self.options.needs_voicing and not own.profile.voiced.any()
            failure = clip.failure or ("unvoiced" if is_unvoiced else None)
            yield replace(
                clip,
                measured=self.measured,
                failure="empty" if waveform.is_silent else failure,
                audio=waveform,
                voice=audio.get(take.voice),
                heard=heard.get(number, clip.heard),
                embedding=embeddings.get(take.audio),
                voice_embedding=embeddings.get(take.voice),
                contour=contours.get((take.audio, waveform.rate)),
                reference_contour=contours.get((take.reference, waveform.rate)),
                inspection=inspect(own, script, *examples),
                values=measuring.predict_mos(self.quality, waveform),
            )

    def _transcripts(self, takes: Sequence[Take], audio: Audio) -> dict[int, str]:
        if not self.recogniser:
            return {}
        unheard = {
            n: take for n, take in enumerate(takes) if "transcript" not in take.clip.measured
        }
        waveforms = [audio[take.audio] for take in unheard.values()]
        languages = [take.clip.prompt.language for take in unheard.values()]
        texts = measuring.transcribe(self.recogniser, waveforms, languages)
        return dict(zip(unheard, texts, strict=True))

    def _embeddings(self, takes: Sequence[Take], audio: Audio) -> dict[Hashable, Embedding]:
        if not self.encoder:
            return {}
        keys = list(dict.fromkeys(key for t in takes for key in (t.audio, t.voice) if key))
        vectors = measuring.embed(self.encoder, [audio[key] for key in keys])
        return dict(zip(keys, vectors, strict=True))

    def _contours(self, takes: Sequence[Take], audio: Audio) -> dict[tuple[Hashable, int], Contour]:
        if "contour" not in self.measured:
            return {}
        keys = {(key, audio[t.audio].rate) for t in takes for key in (t.audio, t.reference) if key}
        # Harvest is slow enough to repay starting a process for every core.
        parallel = Parallel(n_jobs=-1 if (tracker := self.options.pitch) == "harvest" else 1)
        contours = parallel(delayed(track_pitch)(audio[key], tracker, rate) for key, rate in keys)
        return dict(zip(keys, contours, strict=True))
