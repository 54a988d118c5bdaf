"""Hard preference prompts for a manifest, made from its own texts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

from preftts.common.errors import InputError
from preftts.common.hashing import digest, seed_for
from preftts.data.manifests.reading import text_fault
from preftts.data.records import Prompt, Split, Utterance
from preftts.data.splits import assign_splits, spoken_text
from preftts.text.hard_texts import KINDS, HardTexts, Kind, Sentence
from preftts.text.languages import language_of
from preftts.text.letters import UNNAMED

FIELD = "hard"  # of a new row, with its kind
TRIES = 20  # for each row, since few texts allow only so many others


def hard_prompts(
    rows: Sequence[Utterance],
    shares: Mapping[Split, float],
    count: int,
    kinds: Sequence[Kind] | None,
    seed: int,
) -> list[Utterance]:
    """Up to `count` new rows, the kinds taking turns. No held-out text lends a word to one."""
    splits = assign_splits(rows, shares)
    sources = [
        (row, sentence)
        for row in (*splits["train"], *splits["preference"])
        for sentence in [_sentence(row.prompt)]
        if sentence.words and FIELD not in row.row
    ]
    if not sources:
        raise InputError("no row of the train or preference split has a word to start from")
    texts = HardTexts([sentence for _, sentence in sources])
    possible = [kind for kind in KINDS if kind != "mixed" or len(texts.by_language) > 1]
    if not set(kinds or ()) <= set(possible):
        raise InputError("mixed needs texts in two languages or more")
    taken, rng = set(map(spoken_text, rows)), Random(seed_for("hard", seed))

    def attempts(kind: Kind) -> Iterator[Utterance]:
        for source, sentence in rng.choices(sources, k=TRIES):
            row = _new_row(source, texts.maker(kind)(sentence, rng), kind)
            if not text_fault(row.prompt.text) and (key := spoken_text(row)) not in taken:
                taken.add(key)
                yield row

    wanted = kinds or possible
    made = (next(attempts(wanted[number % len(wanted)]), None) for number in range(count))
    return list(filter(None, made))


def _sentence(prompt: Prompt) -> Sentence:
    language = language_of(prompt.text, prompt.language)
    return Sentence(prompt.text, "en" if language == UNNAMED else language)


def _new_row(source: Utterance, text: str, kind: Kind) -> Utterance:
    """It has no recording. Its voice is the source's voice prompt, or else its recording."""
    said = source.row.get("prompt_text") if source.prompt_audio else source.prompt.text
    voice = source.prompt_audio or source.recording
    prompt = replace(source.prompt, id=f"{FIELD}-{digest(text)[:12]}", text=text)
    fields = {**prompt.row, "prompt_text": voice and said, "split": "preference", FIELD: kind}
    row = {name: value for name, value in fields.items() if value}
    return Utterance(prompt, source.where, prompt_audio=voice, split="preference", row=row)
