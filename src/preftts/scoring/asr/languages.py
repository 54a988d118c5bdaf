"""Whether a recogniser knows the data's language, found without loading its weights."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from preftts.common.errors import InputError
from preftts.common.weights import hub_name
from preftts.data.records import Utterance
from preftts.scoring.registry import RECOGNISERS
from preftts.text.languages import language_of, letter_script, script_of, standard_code
from preftts.text.letters import UNNAMED, fold, standard_forms
from preftts.text.normalise import untagged
from preftts.text.tags import DEFAULT_TAGS

TRUST_VARIABLE = "PREFTTS_TRUST_RECOGNISERS"
WAY_ON = f"if you know better, set {TRUST_VARIABLE}=1"
MAX_UNWRITABLE_SHARE = 0.2  # of the data's letters; names and loanwords bring a few foreign ones
SAMPLED_ROWS = 200  # of each language, whose letters are looked up
_LANGUAGES_BY_KIND = {"sensevoice": ("zh", "en", "yue", "ja", "ko"), "nv_asr": ("zh", "en")}


def recognisers_are_trusted() -> bool:
    return os.environ.get(TRUST_VARIABLE, "") not in ("", "0")


@dataclass(frozen=True)
class Repertoire:
    """What a recogniser is known to write. Whatever is empty is unknown, and refuses nothing."""

    languages: frozenset[str] = frozenset()
    letters: frozenset[str] = frozenset()

    @classmethod
    def of(cls, languages: Iterable[str] = (), symbols: Iterable[str] = ()) -> Self:
        written = "".join(s for s in symbols if not s.startswith(("<", "[")))
        return cls(frozenset(map(standard_code, languages)), frozenset(_letters(written)))

    @classmethod
    def learnt_from(cls, rows: Sequence[Utterance]) -> Self:
        languages = {row.prompt.language or "" for row in rows}
        letters = set[str]().union(*map(_said, rows))
        return cls.of(() if "" in languages else languages, letters - {"<", "["})

    def lack(self, language: str | None, texts: Sequence[str]) -> str | None:
        """Why it cannot transcribe these texts, which are of one language and one script."""
        # A script may serve many languages, so a guess is held only against a bare list of them.
        is_listed = language_of(texts[0], language) in self.languages
        if self.languages and not is_listed and (language or not self.letters):
            known = sorted(self.languages)
            return f"it knows {', '.join(known) if len(known) < 9 else f'{len(known)} others'}"
        if not self.letters:
            return None
        letters = Counter(_letters(" ".join(texts)))
        missing = self._missing(letters)
        if missing.total() > MAX_UNWRITABLE_SHARE * letters.total():
            return f"it cannot write {_listed(missing)}"
        if language and not is_listed and standard_code(language) != "en":
            # An English vocabulary has nearly all of German's letters, but none of its accents.
            letters.update(_calendar_letters(standard_code(language)))
            accents = Counter({c: n for c, n in letters.items() if _is_accented(c)})
            if accents and self._missing(accents) == accents:
                return f"it cannot write {_listed(accents)}"
        return None

    def _missing(self, letters: Counter[str]) -> Counter[str]:
        # No vocabulary holds every character of a script that has thousands.
        vast = set(map(letter_script, self.letters)) & {"Han", "Hangul"}
        return Counter(
            {
                c: n
                for c, n in letters.items()
                if c not in self.letters and letter_script(c) not in vast
            }
        )


def language_problems(
    name: str, rows: Sequence[Utterance], training: Sequence[Utterance] | None = None
) -> list[str]:
    """A problem for each language of `rows` that the recogniser does not know.

    One that is yet to be trained knows what its `training` rows hold.
    """
    if not rows or recognisers_are_trusted():
        return []
    repertoire = repertoire_of(name) if training is None else Repertoire.learnt_from(training)
    groups = defaultdict(list)
    for row in rows:
        text = row.prompt.text
        groups[row.prompt.language, script_of(text if text.isascii() else _said(row))].append(row)
    problems = []
    for (language, script), group in groups.items():
        if lack := repertoire.lack(language, [_said(row) for row in group[:SAMPLED_ROWS]]):
            what = (
                f"the language {language}"
                if language
                else f"this text's language ({script} script)"
            )
            more = f" ({len(group)} such rows)" * (len(group) > 1)
            problems.append(
                f"{group[0].where}: the recogniser `{name}` does not know {what}{more}: {lack}. "
                f"Choose one that does; {WAY_ON}"
            )
    return problems


def repertoire_of(name: str) -> Repertoire:
    """From the small files beside its weights. Loading reports what is wrong with a source."""
    kind, source = RECOGNISERS.parse(name)
    if kind in _LANGUAGES_BY_KIND:
        return Repertoire.of(_LANGUAGES_BY_KIND[kind])
    read = partial(_read, source)
    with suppress(AttributeError, TypeError, ValueError):  # a file of an unforeseen shape
        match kind:
            case "whisper" if config := read("generation_config.json", json.loads):
                tokens = (
                    config.get("lang_to_id", {}) if config.get("is_multilingual", True) else ["en"]
                )
                return Repertoire.of(token.strip("<|>") for token in tokens)
            case "ctc" if vocabulary := read("vocab.json", json.loads):
                if all(isinstance(label, int) for label in vocabulary.values()):  # not MMS's many
                    return Repertoire.of(read("README.md", _card_languages) or (), vocabulary)
            case "paraformer" if tokens := read("tokens.json", json.loads):
                return Repertoire.of(symbols=tokens)
            case "trained" if Path(source).is_dir():
                return Repertoire.of(symbols=read("alphabet.json", json.loads) or ())
    return Repertoire()


def _read(source: str, file: str, parse: Callable[[str], Any]) -> Any:
    """None if the source has no such file, or cannot be reached."""
    with suppress(OSError, ValueError):
        path = Path(source) / file if Path(source).exists() else _from_the_hub(source, file)
        return parse(path.read_text("utf-8")) if path else None
    return None


def _from_the_hub(source: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    name, revision = hub_name(source)
    found = try_to_load_from_cache(name, file, revision=revision)
    if found is None:  # never asked for; every later planning stays off the network
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        with suppress(EntryNotFoundError):
            found = hf_hub_download(name, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def _card_languages(card: str) -> list[str]:
    """Those that a model card lists, if each is a language's code."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    with suppress(YAMLError, AttributeError, TypeError, InputError):
        listed = YAML(typ="safe").load(card.removeprefix("---").partition("\n---")[0])
        codes = listed.get("language") or []
        return list(map(standard_code, [codes] if isinstance(codes, str) else codes))
    return []


def _said(row: Utterance) -> str:
    return untagged(DEFAULT_TAGS.standardise(row.prompt.text))


def _letters(text: str) -> list[str]:
    return [
        letter for letter in fold(standard_forms(text, UNNAMED), UNNAMED) if letter_script(letter)
    ]


def _is_accented(letter: str) -> bool:
    return letter_script(letter) == "Latin" and not letter.isascii()


def _calendar_letters(language: str) -> list[str]:
    """A sample of a language's alphabet, for data too short to show it."""
    from preftts.text.readings.measures import locale_of

    if not (locale := locale_of(language)):
        return []
    names = (*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values())
    return _letters(" ".join(names))


def _listed(letters: Counter[str]) -> str:
    return ", ".join(letter for letter, _ in letters.most_common(5))
