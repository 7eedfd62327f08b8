"""Names and patterns, bound to indices."""

import re
from collections.abc import Mapping, Sequence

from surefoot.core.errors import SurefootError, unknown

Selector = str | list[str]


def select(selector: Selector, names: Sequence[str], what: str, where: str) -> list[int]:
    """Indices of the names that match: patterns in the order written, each in model order."""
    patterns = [selector] if isinstance(selector, str) else selector
    if not (isinstance(patterns, list | tuple) and patterns and all(isinstance(p, str) for p in patterns)):
        raise SurefootError(f"{where}: give a {what} name, a pattern or a list, not {selector!r}")
    found: dict[int, None] = {}
    for pattern in patterns:
        matches = [names.index(pattern)] if pattern in names else _match(pattern, names, where)
        if not matches:
            raise unknown(what, pattern, filter(None, names), where)
        found.update(dict.fromkeys(matches))
    return list(found)


def spread(
    values: Mapping[str, float], names: Sequence[str], default: float, what: str, where: str
) -> list[float]:
    """One value per name from a table of patterns; a later pattern wins."""
    result = [default] * len(names)
    for pattern, value in values.items():
        for index in select(pattern, names, what, where):
            result[index] = value
    return result


def _match(pattern: str, names: Sequence[str], where: str) -> list[int]:
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise SurefootError(
            f"{where}: {pattern!r} is not a regular expression ({error}); '.*' matches any text"
        ) from None
    return [i for i, name in enumerate(names) if name and regex.fullmatch(name)]
