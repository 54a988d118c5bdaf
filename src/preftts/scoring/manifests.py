"""Score a manifest's rows, loading only what the metrics and the rows call for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from preftts.data.manifest import MAX_TEXT_LENGTH
from preftts.data.records import Utterance
from preftts.devices import resolve_device
from preftts.errors import InputError, raise_problems
from preftts.scoring import registry
from preftts.scoring.languages import language_problems
from preftts.scoring.registry import PitchTracker
from preftts.scoring.transcripts import transcript_fields
from preftts.text.error_rates import RATES, TAG_RATES, Counting
from preftts.text.tag_counts import count_tags
from preftts.text.tags import find_tags

MAX_TRANSCRIPT_LENGTH = 2 * MAX_TEXT_LENGTH

Scores = list[dict[str, Any]]


@dataclass(frozen=True)
class ScoreOptions:
    metrics: Sequence[str]
    counting: Counting
    recogniser: str | None  # None: the default, for rows that bring no transcript
    transcript_field: str | None
    speaker: str
    quality: Sequence[str]
    pitch: PitchTracker
    device: str

    def __post_init__(self) -> None:
        if self.recogniser and self.transcript_field:
            raise InputError("give --asr or --transcript-field, not both")

    @property
    def is_usual(self) -> bool:
        """Whether it leaves every scorer as it is by default."""
        chosen = self.recogniser or self.transcript_field or self.quality
        usual = (self.counting, self.speaker, self.pitch) == (Counting(), "resemblyzer", "harvest")
        return usual and not chosen

    @property
    def rates(self) -> list[str]:
        return [metric for metric in self.metrics if metric in RATES]

    @property
    def counts_tags(self) -> bool:
        return not set(TAG_RATES).isdisjoint(self.metrics)


def score_manifest(utterances: Sequence[Utterance], options: ScoreOptions) -> Scores:
    """The new fields of each row."""
    transcripts = _given_transcripts(utterances, options)
    unheard = [row for row in utterances if options.rates and row.prompt.id not in transcripts]
    recogniser = options.recogniser or registry.DEFAULT_RECOGNISER
    if options.counts_tags:
        raise_problems(_tag_problems(utterances, unheard, recogniser, options.counting))
    raise_problems(language_problems(recogniser, unheard))
    only_text = len(options.rates) == len(options.metrics)
    listened = unheard if only_text else utterances
    scores = {}
    if listened:
        from preftts.scoring.files import FileScorer, needed_files

        files, device = needed_files(listened, options.metrics), resolve_device(options.device)
        scorer = FileScorer(
            options.metrics,
            options.counting,
            transcripts,
            registry.load_recogniser(recogniser, device) if unheard else None,
            registry.load_speaker_encoder(options.speaker, device)
            if "sim" in options.metrics
            else None,
            [
                registry.load_quality_scorer(name, device)
                for name in registry.quality_scorers_for(options.metrics, options.quality)
            ],
            options.pitch,
        )
        ids = (row.prompt.id for row in listened)
        scores = dict(zip(ids, scorer.score(listened, files), strict=True))
    return [
        scores.get(row.prompt.id) or _from_transcript(row, transcripts[row.prompt.id], options)
        for row in utterances
    ]


def _from_transcript(row: Utterance, transcript: str, options: ScoreOptions) -> dict[str, Any]:
    try:
        fields = transcript_fields(row.prompt, transcript, options.metrics, options.counting)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from error
    # Without the audio, what an earlier scoring found broken stays so.
    truncated = "truncated" if row.row.get("truncated") is True else None
    return fields | {"broken": row.row.get("broken") or truncated}


def _given_transcripts(utterances: Sequence[Utterance], options: ScoreOptions) -> dict[str, str]:
    if options.recogniser or not options.rates:
        return {}
    field = options.transcript_field or "transcript"
    given = [u for u in utterances if options.transcript_field or u.row.get(field) is not None]
    raise_problems(
        [
            f"{row.where}: {field} is missing or not a string"
            for row in given
            if not isinstance(row.row.get(field), str)
        ]
        + [
            f"{row.where}: {field} has {len(text)} characters; the limit is {MAX_TRANSCRIPT_LENGTH}"
            for row in given
            if isinstance(text := row.row.get(field), str) and len(text) > MAX_TRANSCRIPT_LENGTH
        ]
    )
    return {row.prompt.id: row.row[field] for row in given}


def _tag_problems(
    utterances: Sequence[Utterance], unheard: Sequence[Utterance], name: str, counting: Counting
) -> list[str]:
    tags = counting.tags
    unknown = [
        f"{row.where}: {problem}, in a file for --tags"
        for row in utterances
        for problem in tags.unknown(tags.standardise(row.prompt.text))
        if counting.rule != "nv_bench"  # it has its own list
    ]
    known = registry.recognisable_tags(name, tags) if unheard else set()
    return unknown or [
        f"{row.where}: the recogniser `{name}` does not know [{tag}]: {registry.DECLARE_TAGS}"
        for row in unheard
        for tag in dict.fromkeys(find_tags(tags.standardise(row.prompt.text)))
        if tag not in known
    ]


def summarise(utterances: Sequence[Utterance], scores: Scores, options: ScoreOptions) -> str:
    lines = []
    for metric in options.metrics:
        values = [row[metric] for row in scores if row[metric] is not None]
        mean = f"{fmean(values):.4f}" if values else "none"
        lines.append(f"{metric}: mean {mean} over {len(values)} of {len(scores)} rows")
    if "pcer" in options.metrics:
        if tags := sum(row["pcer_length"] for row in scores):
            lines.append(f"pcer: {sum(row['pcer_edits'] for row in scores) / tags:.4f} pooled")
        tokens = (
            options.counting.tokens(u.prompt.text, row["transcript"], u.prompt.language)
            for u, row in zip(utterances, scores, strict=True)
        )
        lines += [
            f"{tag}: precision / recall {count}, said {count.said}, heard {count.heard}"
            for tag, count in count_tags(tokens).items()
        ]
    broken = Counter(str(row["broken"]) for row in scores if row["broken"])
    return "\n".join(lines + [f"broken ({reason}): {count}" for reason, count in broken.items()])
