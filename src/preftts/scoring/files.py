"""Measuring the audio files that a manifest names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from joblib import Parallel, delayed
from tqdm import tqdm

from preftts.common.devices import resolve_device
from preftts.common.errors import raise_problems
from preftts.data.audio import Waveform
from preftts.data.audio.recordings import read_clip
from preftts.data.records import Utterance
from preftts.data.sources import Source
from preftts.scoring import measuring, registry
from preftts.scoring.clip import Clip, Embedding, Measurement
from preftts.scoring.faults.activity import Activity
from preftts.scoring.faults.inspection import inspect, prompt_script
from preftts.scoring.faults.profiles import measure_profile
from preftts.scoring.metrics.registry import quality_scorers_for
from preftts.scoring.options import ScoreOptions
from preftts.scoring.pitch.contours import Contour, track_pitch

ROWS_IN_MEMORY = 128

Audio = Mapping[Source | None, Waveform]


def file_problems(row: Utterance, options: ScoreOptions) -> Iterator[str]:
    for path in dict.fromkeys((row.audio, row.voice_audio, row.reference_audio)):
        if path and not path.exists():
            yield f"{path} does not exist"
    for metric in options.metrics:
        if "embedding" in metric.needs and not row.voice_audio:
            yield f"{metric.name} needs prompt_audio or reference_audio"
        if "contour" in metric.needs and not row.reference_audio:
            yield f"{metric.name} needs reference_audio"
    if not row.audio:
        yield "audio is missing"


def measured_clips(
    rows: Sequence[Utterance], clips: Sequence[Clip], options: ScoreOptions
) -> Iterator[tuple[Utterance, Clip]]:
    """Each row's clip with all that the metrics need and it lacks, in any order."""
    raise_problems(
        [f"{row.where}: {fault}" for row in rows for fault in file_problems(row, options)]
    )
    scorers = _Scorers(options, is_all_heard=all("transcript" in c.measured for c in clips))
    # Rows that share a reference go together, so that it is measured once.
    pending = sorted(
        zip(rows, clips, strict=True), key=lambda p: str(p[0].reference_audio or p[0].voice_audio)
    )
    with tqdm(desc="scoring", total=len(rows), unit="clip", disable=None) as progress:
        for start in range(0, len(rows), ROWS_IN_MEMORY):
            chunk = pending[start : start + ROWS_IN_MEMORY]
            yield from scorers.measure(chunk)
            progress.update(len(chunk))


class _Scorers:
    def __init__(self, options: ScoreOptions, is_all_heard: bool) -> None:
        self.options, needs, device = options, options.needs, resolve_device(options.device)
        self.measured: Collection[Measurement] = {*needs, "audio", "inspection"}
        self.recogniser = self.encoder = None
        if "transcript" in needs and not is_all_heard:
            self.recogniser = registry.load_recogniser(options.recogniser_name, device)
        if "embedding" in needs:
            self.encoder = registry.load_speaker_encoder(options.speaker, device)
        names = quality_scorers_for(options.metrics, options.quality)
        self.quality = [registry.load_quality_scorer(name, device) for name in names]

    def measure(self, chunk: Sequence[tuple[Utterance, Clip]]) -> Iterator[tuple[Utterance, Clip]]:
        rows = [row for row, _ in chunk]
        named_at = {
            path: row.where
            for row in rows
            for path in (row.audio, row.voice_audio, row.reference_audio)
            if path
        }
        audio: Audio = {path: read_clip(path, where) for path, where in named_at.items()}
        heard = self._transcripts([r for r, c in chunk if "transcript" not in c.measured], audio)
        embeddings, contours = self._embeddings(rows, audio), self._contours(rows, audio)
        activities = {path: Activity(measure_profile(waveform)) for path, waveform in audio.items()}
        for row, clip in chunk:
            waveform, voice, reference = audio[row.audio], row.voice_audio, row.reference_audio
            script = prompt_script(row.prompt, self.options.counting.tags)
            examples = activities.get(reference), activities.get(voice)
            truncated = "truncated" if row.row.get("truncated") is True else None
            measured = replace(
                clip,
                measured=self.measured,
                failure="empty" if waveform.is_silent else truncated,
                audio=waveform,
                voice=audio.get(voice),
                heard=heard.get(row.prompt.id, clip.heard),
                embedding=embeddings.get(row.audio),
                voice_embedding=embeddings.get(voice),
                contour=contours.get((row.audio, waveform.rate)),
                reference_contour=contours.get((reference, waveform.rate)),
                inspection=inspect(activities[row.audio], script, *examples),
                values=measuring.predict_mos(self.quality, waveform),
            )
            yield row, measured

    def _transcripts(self, rows: Sequence[Utterance], audio: Audio) -> dict[str, str]:
        if not self.recogniser:
            return {}
        waveforms, languages = [audio[r.audio] for r in rows], [r.prompt.language for r in rows]
        texts = measuring.transcribe(self.recogniser, waveforms, languages)
        return {row.prompt.id: text for row, text in zip(rows, texts, strict=True)}

    def _embeddings(
        self, rows: Sequence[Utterance], audio: Audio
    ) -> dict[Source | None, Embedding]:
        if not self.encoder:
            return {}
        paths = list(dict.fromkeys(path for row in rows for path in (row.audio, row.voice_audio)))
        vectors = measuring.embed(self.encoder, [audio[path] for path in paths])
        return dict(zip(paths, vectors, strict=True))

    def _contours(
        self, rows: Sequence[Utterance], audio: Audio
    ) -> dict[tuple[Source | None, int], Contour]:
        if "contour" not in self.measured:
            return {}
        keys = {
            (p, audio[row.audio].rate) for row in rows for p in (row.audio, row.reference_audio)
        }
        # Harvest is slow enough to repay starting a process for every core.
        parallel = Parallel(n_jobs=-1 if (tracker := self.options.pitch) == "harvest" else 1)
        contours = parallel(delayed(track_pitch)(audio[path], tracker, rate) for path, rate in keys)
        return dict(zip(keys, contours, strict=True))
