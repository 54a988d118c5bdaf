"""Usage: prepare.py AN4 OUT. Writes OUT/manifest.jsonl from a clone of CMU's AN4.

Utterances that spell out letters are kept only for their other words, since a recogniser has no
one way to write a letter's name.
"""

import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice, pairwise
from pathlib import Path
from typing import Any

import soundfile
from pocketsphinx import Decoder

from preftts.common.files import write_atomically
from preftts.common.hashing import seed_for
from preftts.data.json_lines import encode_rows
from preftts.from_scratch.corpus.piper import STYLE, speak

HELD_OUT = {"test": 120, "dev": 50}
NEW_TEXTS = 2500
NEW_TEXT_WORDS = range(3, 11)
VOICES = [f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "norman")]
PHRASES_A_VOICE, PHRASE_WORDS = 200, (1, 2, 3, 4)
BRISK = replace(STYLE, length_scale=0.95)  # nearer to the pace of AN4's speakers
RATE, ALIGNER_HOP = 16_000, 160
CODEC_HOP = 1280  # a word is cut to whole frames, so that no silence is added to it

Row = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    path: Path
    text: str

    @property
    def speaker(self) -> str:
        return self.path.parent.name

    @property
    def is_spelled(self) -> bool:
        return any(len(word) == 1 for word in self.text.split())

    def row(self, split: str) -> Row:
        return _row(self.path.stem, self.text, self.speaker, split) | {"audio": str(self.path)}


def _row(name: str, text: str, speaker: str, split: str) -> Row:
    return {"id": name, "text": text, "speaker": speaker, "language": "en", "split": split}


def read_an4(folder: Path) -> Iterator[Recording]:
    for part in ("train", "test"):
        names, lines = (
            (folder / "etc" / f"an4_{part}.{kind}").read_text().splitlines()
            for kind in ("fileids", "transcription")
        )
        for name, line in zip(names, lines, strict=True):
            text = re.sub(r"</?s>|\(.*\)", "", line).strip().lower()
            yield Recording(folder / "wav" / f"{name}.wav", text)


def hold_out(recordings: list[Recording]) -> dict[Recording, str]:
    """By a hash of the text, among the sentences that are said only once."""
    said = Counter(recording.text for recording in recordings)
    unique = [r for r in recordings if said[r.text] == 1 and " " in r.text and not r.is_spelled]
    splits = [split for split, size in HELD_OUT.items() for _ in range(size)]
    return dict(zip(sorted(unique, key=lambda r: seed_for(r.text)), splits, strict=False))


def cut_words(recordings: list[Recording], out: Path) -> Iterator[Row]:
    """Each word that is not a letter as a clip of its own, by forced alignment."""
    aligner = Decoder(lm=None, bestpath=False, loglevel="FATAL")
    for recording in recordings:
        if not (wanted := {word for word in recording.text.split() if len(word) > 1}):
            continue
        samples, _ = soundfile.read(recording.path, dtype="int16")
        aligner.set_align_text(recording.text)
        aligner.start_utt()
        aligner.process_raw(samples.tobytes(), full_utt=True)
        aligner.end_utt()
        for number, span in enumerate(aligner.seg() or []):
            if (word := span.word.partition("(")[0]) in wanted:
                start, stop = span.start_frame * ALIGNER_HOP, (span.end_frame + 1) * ALIGNER_HOP
                length = max(1, round((stop - start) / CODEC_HOP)) * CODEC_HOP
                name = f"{recording.path.stem}-{number}"
                soundfile.write(out / f"{name}.flac", samples[start : start + length], RATE)
                yield _row(name, word, recording.speaker, "train") | {"audio": f"{name}.flac"}


def synthetic_phrases(an4: Path, out: Path) -> Iterator[Row]:
    """Random words of AN4's dictionary in Piper's voices, since few people say the rare ones."""
    entries = (an4 / "etc" / "an4.dic").read_text().lower().splitlines()
    words = [word for entry in entries if (word := entry.split()[0]).isalpha() and len(word) > 1]
    rng = random.Random(0)
    for voice in VOICES:
        sizes = rng.choices(PHRASE_WORDS, k=PHRASES_A_VOICE)
        texts = [" ".join(rng.choices(words, k=size)) for size in sizes]
        for number, waveform in enumerate(speak(voice, texts, seed_for(voice), 2, BRISK)):
            name = f"{voice}-{number}"
            (out / f"{name}.flac").write_bytes(waveform.to_flac())
            yield _row(name, texts[number], voice, "train") | {"audio": f"{name}.flac"}


def new_prompts(sentences: list[Recording], taken: set[str]) -> Iterator[Row]:
    """Texts drawn from the sentences' word pairs, each to be said in one real speaker's voice."""
    followers = defaultdict(list)
    for recording in sentences:
        for word, follower in pairwise(["", *recording.text.split(), ""]):
            followers[word].append(follower)
    by_length = sorted(sentences, key=lambda recording: len(recording.text))
    voices, rng = list({r.speaker: r for r in by_length}.values()), random.Random(0)
    for number in count():
        words = [rng.choice(followers[""])]
        while word := rng.choice(followers[words[-1]]):
            words.append(word)
        if len(words) in NEW_TEXT_WORDS and (text := " ".join(words)) not in taken:
            taken.add(text)
            voice = rng.choice(voices)
            row = _row(f"new-{number}", text, voice.speaker, "preference")
            yield row | {"prompt_audio": str(voice.path)}


def prepare(an4: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    recordings = list(read_an4(an4.absolute()))
    held_out = hold_out(recordings)
    others = [recording for recording in recordings if recording not in held_out]
    sentences = [recording for recording in others if not recording.is_spelled]
    unheard = {recording.text for recording in held_out}
    rows = [
        *(recording.row(split) for recording, split in held_out.items()),
        *cut_words(others, out),
        *(row for row in synthetic_phrases(an4, out) if row["text"] not in unheard),
        *(recording.row("preference") for recording in sentences),
        *islice(new_prompts(sentences, {r.text for r in recordings}), NEW_TEXTS),
    ]
    write_atomically(out / "manifest.jsonl", encode_rows(rows))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    prepare(*map(Path, sys.argv[1:]))
