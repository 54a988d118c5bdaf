"""A listening test's votes as the pairs of an arm's `preferences` file."""

from pathlib import Path

from preftts.common.errors import InputError
from preftts.common.files import write_if_changed
from preftts.common.git_ignore import keep_out_of_git
from preftts.common.hashing import digest
from preftts.common.outputs import OutputFile
from preftts.data.json_lines import Row, encode_rows
from preftts.evaluation.listening.votes import Tally, Votes


def write_pairs(votes: Votes, out: Path) -> str:
    """One pair for each trial that a side has won, weighted by its lead. Returns an account."""
    output, tallies = OutputFile("votes", out, [votes.path]), votes.tallies()
    if not (decided := [tally for tally in tallies if tally.lead]):
        raise InputError(f"{votes.path}: no trial has a winner yet")
    output.write(encode_rows(_pair(votes, tally, out) for tally in decided))
    return (
        f"{out}: {len(decided)} pairs; {len(tallies) - len(decided)} trials are tied and "
        f"{votes.trials - len(tallies)} have no vote"
    )


def _pair(votes: Votes, tally: Tally, out: Path) -> Row:
    prompt = {k: v for k in ("text", "speaker", "language") if (v := tally.source.get(k))}
    clips = zip(
        (tally.system_clip, tally.rival_clip), tally.source.get("codes", [None] * 2), strict=True
    )
    sides = [codes or _saved(votes, clip, out) for clip, codes in clips]
    chosen, rejected = sides if tally.lead > 0 else reversed(sides)
    weight = round(abs(tally.lead) / tally.votes, 4)
    pair = {"weight": weight, "chosen": chosen, "rejected": rejected}
    return {"prompt_id": tally.prompt_id, "text": tally.text} | prompt | pair


def _saved(votes: Votes, clip: str, out: Path) -> str:
    """The path of a clip that has no codes, from the folder of `out`."""
    folder = out.with_suffix(".audio")
    write_if_changed(path := folder / f"{digest(clip)[:16]}.flac", votes.flac(clip))
    keep_out_of_git(out.parent, [folder.name])
    return str(path.relative_to(out.parent))
