"""Scores for the audio files that a manifest names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from preftts.data.audio import Waveform
from preftts.data.recordings import read_clip
from preftts.data.records import Utterance
from preftts.data.sources import Source
from preftts.errors import raise_problems
from preftts.scoring.activity import Activity
from preftts.scoring.metrics import Analysis, Embedding, assess, embed, score, transcribe
from preftts.scoring.pitch import Contour, track_pitch
from preftts.scoring.profiles import measure_profile
from preftts.scoring.registry import PitchTracker, QualityScorer, Recogniser, SpeakerEncoder
from preftts.text.error_rates import Counting

ROWS_IN_MEMORY = 128


@dataclass(frozen=True)
class Files:
    """A row's clip, and what it is compared with."""

    audio: Source
    voice: Source | None
    reference: Source | None


def needed_files(utterances: Sequence[Utterance], metrics: Sequence[str]) -> list[Files]:
    """Check that every row has its files, before any model is loaded."""
    files, problems = [], []
    for utterance in utterances:
        voice, reference = utterance.voice_audio, utterance.reference_audio
        faults = [
            f"{path} does not exist"
            for path in dict.fromkeys((utterance.audio, voice, reference))
            if path and not path.exists()
        ]
        if "sim" in metrics and not voice:
            faults.append("sim needs prompt_audio or reference_audio")
        if "f0_rmse" in metrics and not reference:
            faults.append("f0_rmse needs reference_audio")
        if utterance.audio:
            files.append(Files(utterance.audio, voice, reference))
        else:
            faults.append("audio is missing")
        problems += [f"{utterance.where}: {fault}" for fault in faults]
    raise_problems(problems)
    return files


@dataclass(frozen=True)
class FileScorer:
    metrics: Sequence[str]
    counting: Counting
    transcripts: Mapping[str, str]  # by row id; the recogniser gets the other rows
    recogniser: Recogniser | None
    speaker_encoder: SpeakerEncoder | None
    quality_scorers: Sequence[QualityScorer]
    tracker: PitchTracker

    def score(
        self, utterances: Sequence[Utterance], files: Sequence[Files]
    ) -> list[dict[str, Any]]:
        """The new fields of each row."""
        # Rows that share a reference go together, so that it is analysed once.
        order = sorted(range(len(files)), key=lambda i: str(files[i].reference or files[i].voice))
        scores: dict[int, dict[str, Any]] = {}
        with tqdm(desc="scoring", total=len(order), unit="clip", disable=None) as progress:
            for start in range(0, len(order), ROWS_IN_MEMORY):
                chunk = order[start : start + ROWS_IN_MEMORY]
                fields = self._score([utterances[i] for i in chunk], [files[i] for i in chunk])
                scores.update(zip(chunk, fields, strict=True))
                progress.update(len(chunk))
        return [scores[index] for index in range(len(files))]

    def _score(self, utterances: list[Utterance], files: list[Files]) -> list[dict[str, Any]]:
        named_at = {
            path: utterance.where
            for utterance, row in zip(utterances, files, strict=True)
            for path in (row.audio, row.voice, row.reference)
            if path
        }
        audio = {path: read_clip(path, where) for path, where in named_at.items()}
        transcripts = self._transcripts(utterances, [audio[row.audio] for row in files])
        embeddings, contours = self._embeddings(files, audio), self._contours(files, audio)
        activities: dict[Source | None, Activity] = {
            path: Activity(measure_profile(waveform)) for path, waveform in audio.items()
        }
        scores = []
        for utterance, row, transcript in zip(utterances, files, transcripts, strict=True):
            waveform = audio[row.audio]
            ratings = {k: v for s in self.quality_scorers for k, v in assess(s, waveform).items()}
            contour = contours.get((row.audio, waveform.rate))
            clip = Analysis(
                transcript, embeddings.get(row.audio), contour, ratings, activities[row.audio]
            )
            reference = Analysis(
                embedding=embeddings.get(row.voice),
                contour=contours.get((row.reference, waveform.rate)),
                activity=activities.get(row.reference),
                voice_activity=activities.get(row.voice),
            )
            scores.append(
                score(
                    utterance.prompt,
                    clip,
                    reference,
                    self.metrics,
                    self.counting,
                    empty=waveform.is_silent,
                    truncated=utterance.row.get("truncated") is True,
                )
            )
        return scores

    def _transcripts(self, utterances: list[Utterance], clips: list[Waveform]) -> list[str]:
        texts = [self.transcripts.get(utterance.prompt.id, "") for utterance in utterances]
        if self.recogniser:
            unheard = [i for i, u in enumerate(utterances) if u.prompt.id not in self.transcripts]
            languages = [utterances[i].prompt.language for i in unheard]
            heard = transcribe(self.recogniser, [clips[i] for i in unheard], languages)
            for index, text in zip(unheard, heard, strict=True):
                texts[index] = text
        return texts

    def _embeddings(
        self, files: list[Files], audio: Mapping[Source, Waveform]
    ) -> dict[Source | None, Embedding]:
        if not self.speaker_encoder:
            return {}
        paths = list(dict.fromkeys(p for row in files for p in (row.audio, row.voice) if p))
        embeddings = embed(self.speaker_encoder, [audio[path] for path in paths])
        return dict(zip(paths, embeddings, strict=True))

    def _contours(
        self, files: list[Files], audio: Mapping[Source, Waveform]
    ) -> dict[tuple[Source | None, int], Contour]:
        keys = {
            (path, audio[row.audio].rate)
            for row in files
            if row.reference and "f0_rmse" in self.metrics
            for path in (row.audio, row.reference)
        }
        # Harvest is slow enough to repay starting a process for every core.
        parallel = Parallel(n_jobs=-1 if keys and self.tracker == "harvest" else 1)
        contours = parallel(delayed(track_pitch)(audio[p], self.tracker, rate) for p, rate in keys)
        return dict(zip(keys, contours, strict=True))
