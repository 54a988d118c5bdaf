"""What listeners are asked, and about which clips."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from preftts.common.errors import InputError
from preftts.data.json_lines import Row
from preftts.evaluation.lineup import RECORDINGS, Audio, Item, at_one_rate, pick_items


@dataclass(frozen=True)
class Protocol:
    questions: dict[str, str]  # by criterion
    plays_reference: bool
    may_not_apply: bool


PROTOCOLS = {
    "abx": Protocol(
        {"preference": "Which is better: right words, the reference's voice, natural delivery?"},
        plays_reference=True,
        may_not_apply=False,
    ),
    "nv": Protocol(
        {
            "nv_accuracy": "Which has the sounds in brackets, of the right kind and in place?",
            "nv_naturalness": "In which are those sounds more natural?",
            "lexical_accuracy": "Which says the words more accurately?",
            "overall_naturalness": "Which is more natural as a whole?",
        },
        plays_reference=False,
        may_not_apply=True,
    ),
}


@dataclass(frozen=True)
class Trial:
    prompt_id: str
    text: str
    system: str
    rival: str
    clips: list[bytes]  # FLAC: the system's, the rival's, and any reference
    source: Row  # the prompt's row, with each clip's `codes` if it has any


def design_trials(
    items: Sequence[Item], pairs: Sequence[tuple[str, str]], protocol: Protocol, prompts: int
) -> list[Trial]:
    if not pairs or any(system == rival for system, rival in pairs):
        raise InputError("a listening test needs two different systems")
    systems = list(dict.fromkeys(name for pair in pairs for name in pair))
    recorded = defaultdict(list)
    for item in items:
        if item.recording and item.prompt.speaker is not None:
            recorded[item.prompt.speaker].append(item)

    def reference(item: Item) -> Audio | None:
        """Never a clip that is under test, which it would give away."""
        others = (o for o in recorded[item.prompt.speaker or ""] if o.text != item.text)
        other = next((o.recording for o in others), None)
        return item.voice or other or (None if RECORDINGS in systems else item.recording)

    trials = []
    for item in pick_items(items, systems, prompts):
        clips = [*map(item.clip, systems), reference(item) if protocol.plays_reference else None]
        flacs = [w.to_flac() for w in at_one_rate([audio() for audio in clips if audio])]
        for pair in pairs:
            own = [flacs[systems.index(name)] for name in pair]
            source = {**item.prompt.row, "codes": [item.codes.get(name) for name in pair]}
            played = own + flacs[len(systems) :]
            trials.append(Trial(item.prompt.id, item.text, *pair, played, source))
    return trials
