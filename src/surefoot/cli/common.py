"""What several commands share."""

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from surefoot.config import overrides
from surefoot.config.overrides import Overrides
from surefoot.core import files
from surefoot.core.errors import SurefootError


def changes(args: Namespace) -> list[Overrides]:
    """The flags and overrides as one table per run."""
    flags = {key: getattr(args, key) for key in ("task", "algo", "sim") if getattr(args, key, None)}
    runs = overrides.parse(getattr(args, "overrides", []), getattr(args, "multirun", False))
    for key in flags.keys() & runs[0].keys():
        raise SurefootError(f"give --{key} or {key}=, not both")
    return [flags | run for run in runs]


def write_json(path: Path | None, result: dict[str, Any]) -> None:
    if path:
        files.write_bytes(path, (json.dumps(result, indent=2) + "\n").encode())


def print_rows(rows: Sequence[tuple[str, ...]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
