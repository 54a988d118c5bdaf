"""Score a manifest's rows, loading only what the metrics and the rows call for."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from types import MappingProxyType
from typing import Any

from preftts.common.errors import raise_problems
from preftts.data.manifests.reading import MAX_TEXT_LENGTH
from preftts.data.records import Utterance
from preftts.scoring import registry
from preftts.scoring.asr.languages import language_problems
from preftts.scoring.clip import Clip
from preftts.scoring.metrics.built_in import PCER
from preftts.scoring.options import ScoreOptions
from preftts.scoring.scorer import score_clips
from preftts.text.error_rates import Counting
from preftts.text.tag_counts import count_tags
from preftts.text.tags import find_tags

MAX_TRANSCRIPT_LENGTH = 2 * MAX_TEXT_LENGTH

Scores = list[dict[str, Any]]


def score_manifest(utterances: Sequence[Utterance], options: ScoreOptions) -> Scores:
    """The new fields of each row."""
    needs, transcripts = options.needs, _given_transcripts(utterances, options)
    unheard = [u for u in utterances if "transcript" in needs and u.prompt.id not in transcripts]
    if any(metric.needs_tags for metric in options.metrics):
        raise_problems(
            _tag_problems(utterances, unheard, options.recogniser_name, options.counting)
        )
    raise_problems(language_problems(options.recogniser_name, unheard))
    clips = {u.prompt.id: _as_given(u, transcripts.get(u.prompt.id), options) for u in utterances}
    scores = {}
    if listened := unheard if needs <= {"transcript"} else utterances:
        from preftts.scoring.files import score_files

        scored = score_files(listened, [clips.pop(u.prompt.id) for u in listened], options)
        scores = {row.prompt.id: fields for row, fields in scored}
    rest = ((u.where, clips.pop(u.prompt.id)) for u in utterances if u.prompt.id not in scores)
    from_texts = score_clips(rest, options.metrics)
    return [scores.get(u.prompt.id) or next(from_texts) for u in utterances]


def _as_given(row: Utterance, transcript: str | None, options: ScoreOptions) -> Clip:
    """Without its audio, what an earlier scoring found broken stays so."""
    truncated = "truncated" if row.row.get("truncated") is True else None
    return Clip(
        row.prompt,
        MappingProxyType(row.row),
        options.counting,
        measured=[] if transcript is None else ["transcript"],
        rates=options.names,
        failure=row.row.get("broken") or truncated,
        heard=transcript or "",
    )


def _given_transcripts(utterances: Sequence[Utterance], options: ScoreOptions) -> dict[str, str]:
    if options.recogniser or "transcript" not in options.needs:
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
    for metric in options.names:
        values = [row[metric] for row in scores if row[metric] is not None]
        mean = f"{fmean(values):.4f}" if values else "none"
        lines.append(f"{metric}: mean {mean} over {len(values)} of {len(scores)} rows")
    if PCER in options.metrics:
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
