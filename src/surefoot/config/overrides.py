"""Command-line overrides in Hydra's grammar, and its sweeps."""

import itertools
from collections.abc import Sequence
from typing import Any

from surefoot.config import documents
from surefoot.core.errors import SurefootError, first_line, unknown

Overrides = dict[str, Any]
# Paths and names are taken as typed: Hydra's grammar would split them at commas and brackets.
VERBATIM = ("run.dir", "task.motion", "task.robot.model")


def parse(arguments: Sequence[str], multirun: bool = False) -> list[Overrides]:
    """One set of overrides per run."""
    choices = dict(_choices(argument, multirun) for argument in arguments)
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def _choices(argument: str, multirun: bool) -> tuple[str, list[Any]]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    key, equals, text = argument.partition("=")
    if not equals and not key.startswith("~"):
        raise SurefootError(f"{argument!r} is not an override; write key=value")
    if key.lstrip("+") in VERBATIM:
        return key.lstrip("+"), [None if text == "null" else text]
    try:
        override = OverridesParser.create().parse_overrides([argument])[0]
        if override.is_delete():
            return override.key_or_group, [None]
        if not override.is_sweep_override():
            return override.key_or_group, [override.value()]
        if not multirun:
            raise SurefootError(f"{argument} is a sweep; add --multirun, or write a list as [{text}]")
        return override.key_or_group, list(override.sweep_iterator())
    except HydraException as error:
        raise SurefootError(f"cannot read the override {argument!r}: {first_line(error)}") from None


def apply(document: documents.Document, overrides: Overrides) -> documents.Document:
    for key, value in overrides.items():
        if value is None and documents.lookup(document, key) is None:
            parent, _, name = key.rpartition(".")
            siblings = documents.lookup(document, parent)
            raise unknown("key", name, siblings if isinstance(siblings, dict) else [], parent)
        document = documents.assign(document, {key: value})
    return document
