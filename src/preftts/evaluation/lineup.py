"""Several systems' clips of one prompt, loaded only when they are wanted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from preftts.common.errors import InputError
from preftts.common.hashing import seed_for
from preftts.data.audio import Waveform
from preftts.data.json_lines import Row
from preftts.data.records import Prompt
from preftts.text.tags import INSTRUCTION_END

RECORDINGS = "recordings"

Audio = Callable[[], Waveform]


@dataclass(frozen=True)
class Item:
    prompt: Prompt
    clips: Mapping[str, Audio]  # by system; the first is the baseline
    recording: Audio | None = None
    voice: Audio | None = None
    # By system, a clip's fields in a `preferences` file, where it is a candidate with its codes.
    codes: Mapping[str, Row] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.prompt.text.rpartition(INSTRUCTION_END)[2]

    def clip(self, system: str) -> Audio | None:
        return self.clips.get(system) or (self.recording if system == RECORDINGS else None)


def pick_items(items: Sequence[Item], systems: Sequence[str], count: int | None) -> list[Item]:
    """Prompts that all these systems have, at random but always the same."""
    for system in systems:
        if not any(item.clip(system) for item in items):
            known = ", ".join(dict.fromkeys(name for item in items for name in item.clips))
            raise InputError(f"there is no audio of a system {system!r}; there is of: {known}")
    whole = [item for item in items if all(map(item.clip, systems))]
    return sorted(whole, key=lambda item: seed_for("pick", item.prompt.id))[:count]


def at_one_rate(waveforms: Sequence[Waveform]) -> list[Waveform]:
    """So that no file's header tells which system made it."""
    rate = max(waveform.rate for waveform in waveforms)
    return [waveform.at_rate(rate) for waveform in waveforms]
