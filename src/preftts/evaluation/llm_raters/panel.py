"""Independent raters who each hear all systems' clips of a prompt, under labels and shuffled."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from tqdm import tqdm

from preftts.common.errors import InputError
from preftts.common.files import write_atomically
from preftts.common.hashing import digest, seed_for
from preftts.evaluation.lineup import Item, at_one_rate
from preftts.evaluation.llm_raters.endpoints import Ask, Endpoint, Parts
from preftts.evaluation.llm_raters.rubric import INSTRUCTIONS, Ratings, parse_reply

RATERS = 3
REPLIES = 3  # that are asked for until one is valid
AT_ONCE = 4
FORMAT = 1


@dataclass(frozen=True)
class Request:
    item: Item
    order: list[str]  # the systems, as they are presented
    answer_file: Path

    @property
    def labels(self) -> list[str]:
        return [f"clip_{number}" for number in range(1, len(self.order) + 1)]

    def ratings(self) -> Ratings:
        """By system."""
        try:
            stored = json.loads(self.answer_file.read_bytes())
        except ValueError as error:
            raise InputError(f"{self.answer_file} is damaged: delete it to ask again") from error
        if stored["format"] != FORMAT:
            raise InputError(f"{self.answer_file} was written by a later preftts: upgrade")
        return dict(zip(self.order, map(stored["ratings"].get, self.labels), strict=True))


def plan_requests(
    items: Sequence[Item], systems: Sequence[str], endpoint: Endpoint, answers: Path
) -> list[Request]:
    """An answer is filed under all that was asked, so other audio never gets an old one."""
    requests = []
    for item in tqdm(items, "reading", unit="prompt", disable=None, leave=False):
        wavs = _wavs(item, systems)
        heard = {system: hashlib.sha256(wav).hexdigest() for system, wav in wavs.items()}
        for rater in range(RATERS):
            order = sorted(systems, key=lambda s: seed_for(item.prompt.id, rater, heard[s]))
            asked = [endpoint.name, endpoint.url, INSTRUCTIONS, rater, item.text, item.prompt.id]
            key = digest([*asked, [heard[system] for system in order]])
            requests.append(Request(item, order, answers / f"{key[:32]}.json"))
    return requests


def unanswered(requests: Sequence[Request]) -> list[Request]:
    return [request for request in requests if not request.answer_file.exists()]


def send(requests: Sequence[Request], ask: Ask) -> None:
    """The first failure stops the rest. Answers that came before it are kept."""
    stopped = Event()

    def answer(request: Request) -> None:
        try:
            if not stopped.is_set():
                stored = {"format": FORMAT, "ratings": _valid_reply(request, ask)}
                write_atomically(request.answer_file, json.dumps(stored).encode())
        except BaseException:
            stopped.set()
            raise

    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            list(tqdm(pool.map(answer, requests), "rating", len(requests), disable=None))
        finally:
            stopped.set()


def _valid_reply(request: Request, ask: Ask) -> Ratings:
    wavs = _wavs(request.item, request.order).values()
    clips = (part for pair in zip(request.labels, wavs, strict=True) for part in pair)
    parts: Parts = [f"Script: {json.dumps(request.item.text, ensure_ascii=False)}", *clips]
    for _ in range(REPLIES):
        try:
            return parse_reply(ask(INSTRUCTIONS, parts), request.labels)
        except ValueError:
            continue
    raise InputError(
        f"prompt {request.item.prompt.id}: none of {REPLIES} replies rated every clip on the five "
        "scales. Run the command again to go on from here"
    )


def _wavs(item: Item, systems: Sequence[str]) -> dict[str, bytes]:
    waveforms = at_one_rate([audio() for audio in map(item.clip, systems) if audio])
    return {system: w.to_file("WAV") for system, w in zip(systems, waveforms, strict=True)}
