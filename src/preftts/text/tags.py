"""Non-verbal tags, and the spellings that a corpus, a model and a recogniser have for them."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, TypedDict, cast

EMILIA_NV = (
    *("breathing", "confirmation-en", "cough", "crying", "dissatisfaction-hnn", "laughter"),
    *("question-ah", "question-ei", "question-en", "question-oh", "question-yi", "shh", "sigh"),
    *("surprise-ah", "surprise-oh", "surprise-wa", "surprise-yo", "uhm"),
)
# A recogniser may write these whatever the inventory holds. NV-Bench adds one to Emilia-NV's.
_WIDELY_KNOWN = frozenset((*EMILIA_NV, "question-huh"))
INSTRUCTION_END = "<|endofprompt|>"  # what stands before it conditions the model, and is not said
NAME = r"[a-z][\w-]*"
STANDARD_TAG = re.compile(rf"\[({NAME})\]")
_OPENING, _CLOSING = "\\[<\uff3b\uff1c\u3010", "\\]>\uff3d\uff1e\u3011"
BRACKETED = re.compile(f"[{_OPENING}][^{_OPENING}{_CLOSING}]{{1,64}}[{_CLOSING}]")
_PLAIN_TAG = re.compile(rf"\[{NAME}\]|</?{NAME}>")

Writer = Literal["corpus", "recogniser"]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


@lru_cache(maxsize=1024)
def tag_name(spelling: str) -> str:
    """`laughter` for `[Laughter]`, `<laughter>` and `Laughter`."""
    spelling = spelling.strip()
    return _fold(spelling[1:-1] if BRACKETED.fullmatch(spelling) else spelling).strip()


def find_tags(standardised: str) -> list[str]:
    return STANDARD_TAG.findall(standardised)


def plain_tags(text: str) -> list[str]:
    """What looks like a tag to any reader, as it is written."""
    return [found for found in BRACKETED.findall(text) if _PLAIN_TAG.fullmatch(_fold(found))]


def respell(standardised: str, spellings: Mapping[str, str]) -> str:
    return STANDARD_TAG.sub(lambda tag: spellings.get(tag[1], tag[0]), standardised)


def without_tags(standardised: str) -> str:
    """The text as it would be written without its tags, with no space left over."""
    text = " ".join(STANDARD_TAG.sub("", standardised).split())
    return re.sub(r" (?=[,.!?;:](?: |$))", "", text)


def _standard(bracketed: str, meanings: Mapping[str, str]) -> str:
    if (name := tag_name(bracketed)) in meanings:
        return meanings[name]
    if not _PLAIN_TAG.fullmatch(_fold(bracketed)):
        return bracketed
    return "" if name.startswith("/") else f"[{name}]"  # a pair marks one sound


@lru_cache(maxsize=1024)
def _said(bracketed: str) -> str:
    standard = _standard(bracketed, {})
    tag = STANDARD_TAG.fullmatch(standard)
    return f"({bracketed[1:-1]})" if tag and tag[1] not in _WIDELY_KNOWN else standard


class TagSettings(TypedDict, total=False):
    inventory: tuple[str, ...]
    corpus: dict[str, str | None]
    recogniser: dict[str, str | None]
    model: dict[str, str]


@dataclass(frozen=True)
class Tags:
    inventory: tuple[str, ...] = EMILIA_NV
    # From a spelling to its tag, or to None for markup that is no sound.
    corpus: dict[str, str | None] = field(default_factory=dict)
    recogniser: dict[str, str | None] = field(default_factory=dict)
    model: dict[str, str] = field(default_factory=dict)  # from a tag to the text that prompts it

    def __post_init__(self) -> None:
        if bad := [tag for tag in self.inventory if not re.fullmatch(NAME, tag_name(tag))]:
            raise ValueError(f"the tag {bad[0]!r} must be one word that starts with a to z")
        for tag in (*self.corpus.values(), *self.recogniser.values(), *self.model):
            if tag is not None and tag_name(tag) not in self.names:
                raise ValueError(f"the tag {tag!r} is mapped, but is not in the inventory")

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(map(tag_name, self.inventory))

    @property
    def model_spellings(self) -> dict[str, str]:
        return {tag_name(tag): spelling for tag, spelling in self.model.items()}

    @cached_property
    def _meanings(self) -> dict[Writer, dict[str, str]]:
        own = {name: f"[{name}]" for name in self.names}

        def meanings(spellings: Mapping[str, str | None]) -> dict[str, str]:
            return own | {tag_name(s): own[tag_name(t)] if t else "" for s, t in spellings.items()}

        return {"corpus": meanings(self.corpus), "recogniser": meanings(self.recogniser)}

    def part(self, *mappings: Literal["corpus", "recogniser", "model"]) -> TagSettings:
        """Settings for a `Tags` with these mappings alone, so that the others enter no id."""
        own = {name: getattr(self, name) for name in mappings}
        return cast(TagSettings, {"inventory": tuple(sorted(self.names)), **own})

    def standardise(self, text: str, writer: Writer = "corpus") -> str:
        """The text with every tag written as `[name]`.

        Other brackets, such as those around a Chinese headline, hold a tag only if it is known.
        """
        meanings = self._meanings[writer]
        return BRACKETED.sub(lambda found: _standard(found[0], meanings), text)

    def spoken(self, text: str, writer: Writer = "corpus") -> str:
        """As `standardise`, but a bracketed word that is no known tag stays a word to be said."""
        meanings = self._meanings[writer]
        return BRACKETED.sub(lambda found: meanings.get(tag_name(found[0]), _said(found[0])), text)

    def for_model(self, text: str) -> str:
        return respell(self.standardise(text), self.model_spellings)

    def unknown(self, standardised: str) -> list[str]:
        """A problem for each tag that is not in the inventory."""
        return [
            f"the tag [{name}] is not in the inventory: add it there, or map it to one that is"
            for name in dict.fromkeys(find_tags(standardised))
            if name not in self.names
        ]


DEFAULT_TAGS = Tags()
