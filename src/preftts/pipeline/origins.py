"""Names that keep a prompt's candidates, its recording and its untagged rendering apart."""

from preftts.preference.records import Origin


def role(name: str, origin: Origin) -> str:
    return name if origin == "synthetic" else f"{name}:{origin}"


def member_id(origin: Origin, clip_id: str, prompt_id: str) -> str:
    return clip_id if origin == "synthetic" else f"{prompt_id}#{origin}"
