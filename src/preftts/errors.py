"""The one error that is shown to users without a traceback."""

from collections.abc import Sequence

MAX_PROBLEMS_SHOWN = 50


class InputError(Exception):
    """Something the user can mend: a file, a setting or an artifact."""


def raise_problems(problems: Sequence[str]) -> None:
    """Report all problems at once, so that mending a file takes one round."""
    if not problems:
        return
    lines = list(problems[:MAX_PROBLEMS_SHOWN])
    if len(problems) > MAX_PROBLEMS_SHOWN:
        lines.append(f"... and {len(problems) - MAX_PROBLEMS_SHOWN} more")
    raise InputError("\n".join(lines))
