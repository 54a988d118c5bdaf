"""A file of preferences that were made elsewhere: pairs, labelled clips, or scored groups."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from preftts.common.errors import InputError, raise_problems
from preftts.common.hashing import digest
from preftts.data.json_lines import Entry, Row, name_field, repeated_ids
from preftts.data.manifests.detection import manifest_entries
from preftts.data.manifests.judged import LABELS, SIDES, is_pair
from preftts.data.manifests.reading import audio_sources, parse_utterances
from preftts.data.records import Utterance
from preftts.preference.groups import Member, PreferenceSet, Signal, grouped
from preftts.preference.rule import PairRule
from preftts.preference.scored_rows import parse_member
from preftts.preference.sets import Selection, select
from preftts.preference.strategies import Dropped
from preftts.sampling.settings import MAX_CANDIDATES

PAIR = "pair at"  # a field that no file has: the two clips of one row share its value
OF_A_PROMPT = ("text", "speaker", "language", "prompt_audio", "prompt_text")
OF_A_CLIP = ("id", "audio", "codes", "truncated", "codec")


@dataclass(frozen=True)
class GivenClip:
    id: str
    prompt: Utterance  # with the id that training knows it by, and no recording
    source: Utterance  # the clip's own row


def read_clips(path: Path, known_id: Callable[[Utterance], str | None]) -> list[GivenClip]:
    """`known_id` gives the id of a row's prompt if the experiment has that prompt itself."""
    entries, folder = manifest_entries(path)
    rows, problems = parse_utterances(str(path), _one_clip_each(entries), folder)
    prompts: dict[str, Utterance] = {}
    clips = []
    for row in rows:
        try:
            key = name_field(row.row, "prompt_id") or [row.row.get(f) for f in OF_A_PROMPT]
            name = known_id(row) or f"given-{digest(key)[:16]}"
            asked = replace(row, prompt=replace(row.prompt, id=name), audio=None, split=None)
            first = prompts.setdefault(name, replace(asked, reference_audio=None))
            if first.prompt.text != row.prompt.text:
                raise InputError(f"this prompt has another text at {first.where}")
            if first.prompt.speaker != row.prompt.speaker and not known_id(row):
                raise InputError(f"this prompt has another speaker at {first.where}")
            _check_speech(row)
        except InputError as error:
            problems.append(f"{row.where}: {error}")
            continue
        own = None if PAIR in row.row else name_field(row.row, "id")
        clips.append(GivenClip(f"{name}#{own or _speech_digest(row.row)}", first, row))
    # Pairs may share a clip, and several raters may label one.
    named = (
        c for c in clips if _is_scored(c) or ("id" in c.source.row and PAIR not in c.source.row)
    )
    raise_problems(problems + repeated_ids((clip.id, clip.source.where) for clip in named))
    return clips


def _one_clip_each(entries: Iterable[Entry]) -> Iterator[Entry]:
    for where, row in entries:
        if isinstance(row, InputError) or not is_pair(row):
            yield where, row if isinstance(row, InputError) else _with_numbers(row)
        elif "text" not in row and isinstance(row.get("chosen"), list):
            yield where, InputError("a set of ids has no text or speech: give the scored rows")
        else:
            shared = {k: value for k, value in row.items() if k not in (*SIDES, *OF_A_CLIP)}
            for side in SIDES:
                clip = _with_numbers(shared | _side(row.get(side)) | {"label": side, PAIR: where})
                yield f"{where}, {side}", clip


def _side(given: Any) -> Row:
    """Audio's path, codes, or an object with either."""
    if isinstance(given, dict):
        return {field: given[field] for field in OF_A_CLIP if field in given}
    return {"audio" if isinstance(given, str) and given[:1] != "[" else "codes": given}


def _with_numbers(row: Row) -> Row:
    """A table's cells are all text, and an empty one is absent."""
    parsed = {field: value for field, value in row.items() if value != ""}
    for field in parsed.keys() - {*OF_A_PROMPT, "id", "prompt_id", "audio", "codec", PAIR}:
        with suppress(TypeError, ValueError, RecursionError):
            parsed[field] = json.loads(parsed[field])
    return parsed


def _check_speech(row: Utterance) -> None:
    if (codes := row.row.get("codes")) is None and not row.audio:
        raise InputError("a clip needs its codes or its audio")
    if not isinstance(codes, list | None):
        raise InputError("codes must be a list")
    if codes == [] and row.row.get("truncated") is True:
        raise InputError("a truncated clip needs at least one code")
    used = audio_sources(replace(row, audio=row.audio if codes is None else None))
    if missing := [s for field, s in used.items() if field != "reference_audio" and not s.exists()]:
        raise InputError(f"{missing[0]} does not exist")


def _speech_digest(row: Row) -> str:
    return digest([row.get(field) for field in ("audio", "codes", "truncated")])[:16]


def _is_scored(clip: GivenClip) -> bool:
    return clip.source.row.get("label") is None


def select_given(clips: Sequence[GivenClip], rule: PairRule, takes: Signal) -> Selection:
    """A pair is a set, and so are a prompt's labelled clips. `rule` picks among scored ones."""
    members: list[Member] = []
    labelled: dict[tuple[str, str], PreferenceSet] = {}
    problems = []
    for clip in clips:
        row, prompt_id = clip.source.row, clip.prompt.prompt.id
        try:
            if _is_scored(clip):
                member = parse_member(row | {"id": clip.id, "prompt_id": prompt_id}, rule)
                members.append(replace(member, weight=_weight(row)))
                continue
            if takes == "scored_pairs":
                raise InputError("this objective needs each clip's scores, not labels or pairs")
            key = (prompt_id, row.get(PAIR, ""))
            _add(clip, labelled.setdefault(key, PreferenceSet(prompt_id, [], [])))
        except InputError as error:
            problems.append(f"{clip.source.where}: {error}")
    raise_problems(problems + list(_oversized(clips)))
    scored = select(grouped(members), rule, 0, keeps_rewards=takes == "scored_pairs")
    usable = [s for s in labelled.values() if takes == "labels" or (s.chosen and s.rejected)]
    dropped = Counter(scored.dropped) + Counter(
        {Dropped.ONE_LABEL.value: len(labelled) - len(usable)}
    )
    prompts = len({clip.prompt.prompt.id for clip in clips})
    return replace(scored, sets=scored.sets + usable, prompts=prompts, dropped=dict(dropped))


def _add(clip: GivenClip, found: PreferenceSet) -> None:
    row = clip.source.row
    if (is_good := LABELS.get(str(row["label"]).strip().lower().removesuffix(".0"))) is None:
        raise InputError(f"label must be good or bad, not {row['label']!r:.80}")
    own, other = (found.chosen, found.rejected) if is_good else (found.rejected, found.chosen)
    if clip.id in other:
        raise InputError("this clip is both good and bad")
    own.append(clip.id)
    if (weight := _weight(row)) != 1:
        found.weights[clip.id] = weight


def _weight(row: Row) -> float:
    weight = 1 if row.get("weight") is None else row["weight"]
    if type(weight) not in (int, float) or not 0 < weight < math.inf:
        raise InputError(f"weight must be a number above 0, not {weight!r:.80}")
    return float(weight)


def _oversized(clips: Sequence[GivenClip]) -> Iterator[str]:
    groups = defaultdict(list)
    for clip in (clip for clip in clips if PAIR not in clip.source.row):
        groups[clip.prompt.prompt.id].append(clip.source.where)
    for own in (own for own in groups.values() if len(own) > MAX_CANDIDATES):
        yield f"{own[MAX_CANDIDATES]}: a prompt may have {MAX_CANDIDATES} clips at most"
