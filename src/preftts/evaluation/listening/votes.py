"""A listening test as one SQLite file, with its audio, so that it outlives any store."""

import hashlib
import json
import os
import secrets
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from preftts.common.errors import InputError
from preftts.common.git_ignore import keep_out_of_git
from preftts.common.hashing import digest
from preftts.evaluation.listening.protocols import PROTOCOLS, Trial

VOTES_FOLDER = Path("listening")
FORMAT = 2  # format 1 has no `sources`
SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE test (protocol TEXT, fingerprint TEXT);
CREATE TABLE clips (id TEXT PRIMARY KEY, flac BLOB);
CREATE TABLE trials (id INTEGER PRIMARY KEY, prompt_id TEXT, text TEXT, system TEXT, rival TEXT,
                     system_clip TEXT, rival_clip TEXT, reference_clip TEXT);
CREATE TABLE sources (trial INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE listeners (token TEXT PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE turns (token TEXT, position INTEGER, trial INTEGER, swapped INTEGER,
                    PRIMARY KEY (token, position));
CREATE TABLE votes (token TEXT, position INTEGER, criterion TEXT, verdict TEXT,
                    cast_at TEXT DEFAULT CURRENT_TIMESTAMP,
                    PRIMARY KEY (token, position, criterion));
"""
_TURNS = "turns JOIN trials ON trial = trials.id"


@dataclass(frozen=True)
class Tally:
    """A trial's votes, over all listeners and criteria that apply."""

    source: dict[str, Any]  # as in `Trial`
    prompt_id: str
    text: str
    system_clip: str
    rival_clip: str
    lead: int  # wins less losses
    votes: int


@dataclass(frozen=True)
class Turn:
    position: int
    text: str
    has_reference: bool


def keep_test_out_of_git(path: Path) -> None:
    if os.access((path := path.resolve()).parent, os.W_OK):
        keep_out_of_git(path.parent, [path.name, f"{path.name}-journal"])


class Votes:
    """A verdict is `win`, `tie` or `loss` for a trial's system against its rival, or `na`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path} does not exist")
        with self._database() as database:
            (self.format,) = database.execute("PRAGMA user_version").fetchone()
            if self.format > FORMAT:
                raise InputError(f"{path} was written by a later preftts: upgrade to read it")
            name, self.fingerprint = database.execute("SELECT * FROM test").fetchone()
            (self.trials,) = database.execute("SELECT count(*) FROM trials").fetchone()
        self.protocol = PROTOCOLS[name]
        keep_test_out_of_git(path)

    @classmethod
    def create(cls, path: Path, protocol: str, trials: Sequence[Trial]) -> Self:
        """A file that holds this very test is taken up again. One that holds another is kept."""
        clips = {hashlib.sha256(flac).hexdigest(): flac for t in trials for flac in t.clips}
        names = {flac: name for name, flac in clips.items()}
        rows = [
            (number, t.prompt_id, t.text, t.system, t.rival, *map(names.get, [*t.clips, b""][:3]))
            for number, t in enumerate(trials)
        ]
        fingerprint = digest([protocol, rows])
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
                with closing(sqlite3.connect(new := Path(scratch) / "new")) as database, database:
                    database.executescript(SCHEMA)
                    database.execute("INSERT INTO test VALUES (?, ?)", (protocol, fingerprint))
                    database.executemany("INSERT INTO clips VALUES (?, ?)", clips.items())
                    database.executemany("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
                    sources = enumerate(json.dumps(trial.source) for trial in trials)
                    database.executemany("INSERT INTO sources VALUES (?, ?)", sources)
                os.link(new, path)  # unlike a rename, this never replaces a file
        if (votes := cls(path)).fingerprint != fingerprint:
            raise InputError(
                f"{path} holds a test of other audio or settings. Go on with it by "
                f"`preftts listen {path}`, or give --votes a new file"
            )
        return votes

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} cannot be used as a listening test: {error}") from error

    def join(self, name: str) -> str:
        """The listener's token. A new one gets an order, and sides that even out for each pair."""
        token, shuffle = secrets.token_urlsafe(), secrets.SystemRandom().shuffle
        with self._database() as database:
            if database.execute(
                "INSERT OR IGNORE INTO listeners VALUES (?, ?)", (token, name)
            ).rowcount:
                by_pair, turns = defaultdict(list), []
                for trial, *pair in database.execute("SELECT id, system, rival FROM trials"):
                    by_pair[tuple(pair)].append(trial)
                for trials in by_pair.values():
                    shuffle(trials)
                    turns += [(t, n % 2) for n, t in enumerate(trials, secrets.randbelow(2))]
                shuffle(turns)
                database.executemany(
                    "INSERT INTO turns VALUES (?, ?, ?, ?)",
                    [(token, position, *turn) for position, turn in enumerate(turns)],
                )
            return str(
                database.execute("SELECT token FROM listeners WHERE name = ?", (name,)).fetchone()[
                    0
                ]
            )

    def next_turn(self, token: str) -> Turn | None:
        with self._database() as database:
            found = database.execute(
                f"SELECT position, text, reference_clip FROM {_TURNS} WHERE token = ? AND position "
                "NOT IN (SELECT position FROM votes WHERE token = ?) ORDER BY position",
                (token, token),
            ).fetchone()
        return Turn(found[0], found[1], bool(found[2])) if found else None

    def audio(self, token: str, position: int, side: str) -> bytes:
        """`side` is `a`, `b` or `reference`. Raises a `LookupError` for what does not exist."""
        swapped, system, rival, reference = self._turn(token, position)
        a, b = (rival, system) if swapped else (system, rival)
        return self.flac({"a": a, "b": b, "reference": reference}[side])

    def flac(self, clip: str) -> bytes:
        with self._database() as database:
            return bytes(
                database.execute("SELECT flac FROM clips WHERE id = ?", (clip,)).fetchall()[0][0]
            )

    def cast(self, token: str, position: int, choices: Mapping[str, Any]) -> None:
        """Each criterion's choice is `a`, `b`, `tie` or `na`. A trial's first votes stand."""
        sides = ("loss", "win") if self._turn(token, position)[0] else ("win", "loss")
        verdicts = dict(zip("ab", sides, strict=True), tie="tie")
        verdicts |= {"na": "na"} if self.protocol.may_not_apply else {}
        rows = [(token, position, c, verdicts[choices[c]]) for c in self.protocol.questions]
        with self._database() as database:
            database.executemany(
                "INSERT OR IGNORE INTO votes (token, position, criterion, verdict) "
                "VALUES (?, ?, ?, ?)",
                rows,
            )

    def _turn(self, token: str, position: int) -> tuple[Any, ...]:
        with self._database() as database:
            query = f"SELECT swapped, system_clip, rival_clip, reference_clip FROM {_TURNS}"
            rows = database.execute(f"{query} WHERE token = ? AND position = ?", (token, position))
            return tuple(rows.fetchall()[0])

    def rows(self) -> list[dict[str, Any]]:
        with self._database() as database:
            database.row_factory = sqlite3.Row
            found = database.execute(
                "SELECT name AS listener, prompt_id, text, system, rival, criterion, verdict, "
                f"cast_at FROM {_TURNS} JOIN votes USING (token, position) "
                "JOIN listeners USING (token) ORDER BY trial, votes.rowid"
            )
            return list(map(dict, found))

    def tallies(self) -> list[Tally]:
        with self._database() as database:
            sources = dict(database.execute("SELECT * FROM sources")) if self.format > 1 else {}
            found = database.execute(
                "SELECT trial, prompt_id, text, system_clip, rival_clip, "
                f"sum(verdict = 'win') - sum(verdict = 'loss'), count(*) FROM {_TURNS} "
                "JOIN votes USING (token, position) WHERE verdict != 'na' GROUP BY trial"
            ).fetchall()
        return [Tally(json.loads(sources.get(trial, "{}")), *rest) for trial, *rest in found]
