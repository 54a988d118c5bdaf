"""The one error that is shown to users without a traceback."""

import errno
import traceback
from collections.abc import Callable, Sequence
from typing import Self

MAX_PROBLEMS_SHOWN = 50
FULL_DISK = (
    "the disk is full. What was finished is intact: free some space, for instance with "
    "`preftts prune`, and run the same command again"
)


class InputError(Exception):
    """Something the user can mend: a file, a setting or an artifact."""

    @classmethod
    def in_users_code(cls, error: Exception, file: str) -> Self:
        """It names the last line of that file which the error passed through."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == file]
        return cls(f"{file}{''.join(lines[-1:])}: {type(error).__name__}: {error}")


def explanation(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FULL_DISK
    return str(error)


def naming_the_item[Item, Result](
    work: Callable[[list[Item]], Result], batch: list[Item], name: Callable[[Item], str]
) -> Result:
    """If the batch is refused, its items are tried alone, so that the error can name one."""
    try:
        return work(batch)
    except InputError:
        for item in batch:
            try:
                work([item])
            except InputError as error:
                raise InputError(f"{name(item)}: {error}") from error
        raise


def raise_problems(problems: Sequence[str]) -> None:
    """Report all problems at once, so that mending a file takes one round."""
    if not problems:
        return
    lines = list(problems[:MAX_PROBLEMS_SHOWN])
    if len(problems) > MAX_PROBLEMS_SHOWN:
        lines.append(f"... and {len(problems) - MAX_PROBLEMS_SHOWN} more")
    raise InputError("\n".join(lines))
