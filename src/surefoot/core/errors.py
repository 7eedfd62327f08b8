"""Errors that are shown to the user as one line, without a traceback."""

import difflib
import sys
from collections.abc import Iterable


class SurefootError(Exception):
    """Bad input or an unusable environment; the message names the cause."""


def unknown(what: str, name: object, known: Iterable[str], where: str = "") -> SurefootError:
    """The error for a name that does not exist, with the nearest names that do."""
    options = list(dict.fromkeys(known))
    near = difflib.get_close_matches(str(name), options, n=3, cutoff=0.6)
    if near:
        hint = f"did you mean {' or '.join(map(repr, near))}?"
    elif options:
        hint = f"choose from {', '.join(options[:12])}{', ...' if len(options) > 12 else ''}"
    else:
        hint = "there are none"
    return SurefootError(f"{where + ': ' if where else ''}unknown {what} {name!r}; {hint}")


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def last_line(output: str) -> str:
    """Of a failed process's output, where Python puts the cause."""
    return "".join(output.strip().splitlines()[-1:])


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
