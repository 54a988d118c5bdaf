"""The one error that is shown to users without a traceback."""

import errno
from collections.abc import Sequence

MAX_PROBLEMS_SHOWN = 50
FULL_DISK = (
    "the disk is full. What was finished is intact: free some space, for instance with "
    "`preftts prune`, and run the same command again"
)


class InputError(Exception):
    """Something the user can mend: a file, a setting or an artifact."""


def explanation(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FULL_DISK
    return str(error)


def raise_problems(problems: Sequence[str]) -> None:
    """Report all problems at once, so that mending a file takes one round."""
    if not problems:
        return
    lines = list(problems[:MAX_PROBLEMS_SHOWN])
    if len(problems) > MAX_PROBLEMS_SHOWN:
        lines.append(f"... and {len(problems) - MAX_PROBLEMS_SHOWN} more")
    raise InputError("\n".join(lines))
