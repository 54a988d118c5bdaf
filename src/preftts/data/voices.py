"""A voice prompt for each row: its own, another clip of its speaker, or one from a pool."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from preftts.common.errors import raise_problems
from preftts.common.hashing import seed_for
from preftts.data.records import PromptRow, Utterance
from preftts.data.splits import spoken_text
from preftts.text.tags import INSTRUCTION_END


def speaker_donors(
    rows: Sequence[Utterance], has_audio: Callable[[Utterance], object] = lambda row: row.recording
) -> dict[str, Utterance]:
    """By row id: the speaker's clip before it, or else the first, that says something else.

    Appending rows therefore changes no earlier row's voice.
    """
    by_speaker = defaultdict(list)
    for row in rows:
        if row.prompt.speaker is not None:
            by_speaker[row.prompt.speaker].append((row, spoken_text(row)))
    donors = {}
    for own in by_speaker.values():
        clips = [(row, text) for row, text in own if has_audio(row)]
        # Of two clips with different texts, one suits any row.
        first = clips[:1] + [clip for clip in clips if clip[1] != clips[0][1]][:1]
        recent: list[tuple[Utterance, str]] = []
        for row, text in own:
            if donor := next((clip for clip, said in recent + first if said != text), None):
                donors[row.prompt.id] = donor
            if has_audio(row):
                recent = [(row, text), *(clip for clip in recent if clip[1] != text)][:2]
    return donors


def pool_donor(row: Utterance, pool: Sequence[Utterance]) -> Utterance | None:
    start, text = seed_for("voice", row.prompt.id), spoken_text(row)
    turn = (pool[(start + offset) % len(pool)] for offset in range(len(pool)))
    return next((donor for donor in turn if spoken_text(donor) != text), None)


def voice_row(row: Utterance, text: str, same_speaker: bool) -> PromptRow:
    """What a row's voice prompt says. `speaker` is None for a voice that is not the row's own."""
    speaker = (row.prompt.speaker or "") if same_speaker else None
    return row.prompt.row | {"text": text.rpartition(INSTRUCTION_END)[2], "speaker": speaker}


def assign_voices(
    rows: Sequence[Utterance], pool: Sequence[Utterance], needed: bool
) -> tuple[list[Utterance], dict[str, PromptRow]]:
    """One split's rows with their `prompt_audio`, and each one's `voice_row`."""
    donors, voiced, voices, problems = speaker_donors(rows), [], {}, []
    for row in rows:
        name, text = row.prompt.id, row.row.get("prompt_text") or ""
        if row.prompt_audio and not isinstance(text, str):
            problems.append(f"{row.where}: prompt_text is not a string")
        elif row.prompt_audio:
            voices[name] = voice_row(row, text.strip(), same_speaker=True)
        elif donor := donors.get(name) or (needed and pool_donor(row, pool)):
            voices[name] = voice_row(row, donor.prompt.text, same_speaker=name in donors)
            row = replace(row, prompt_audio=donor.recording)
        elif needed:
            problems.append(
                f"{row.where}: no other clip of this speaker is in its split: give the row "
                "prompt_audio, or set model.voice_pool, or set model.voice_prompts to false"
            )
        voiced.append(row)
    raise_problems(problems)
    return voiced, voices
