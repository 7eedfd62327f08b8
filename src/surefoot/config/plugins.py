"""Users' own terms and tasks. Code runs only if it is installed or named on the command line."""

import functools
import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path

from surefoot.core import files
from surefoot.core.errors import SurefootError, first_line, warn


@functools.cache
def tasks() -> dict[str, Path]:
    """The YAML files of the packages listed under the entry point group `surefoot.tasks`."""
    packages = [entry.load() for entry in entry_points(group="surefoot.tasks")]
    return {path.stem: path for p in packages for path in sorted(Path(p.__path__[0]).glob("*.yaml"))}


@functools.cache
def load_library() -> None:
    importlib.import_module("surefoot.terms")
    for entry in entry_points(group="surefoot.terms"):
        entry.load()


def load_terms(paths: Iterable[Path]) -> dict[str, str]:
    """Run these files, and return the SHA-256 of each by name."""
    load_library()
    return {path.name: _run(path) for path in paths}


def compare_terms(recorded: dict[str, str], given: dict[str, str]) -> None:
    for name in recorded.keys() & given.keys():
        if recorded[name] != given[name]:
            warn(f"{name} has changed since this run was trained")


def _run(path: Path) -> str:
    digest = hashlib.sha256(files.read_bytes(path, limit_mb=10)).hexdigest()
    name = f"surefoot_terms_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise SurefootError(f"--terms takes a .py file, not {path}")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == spec.origin]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise SurefootError(f"{where}: {type(error).__name__}: {first_line(error)}") from error
    return digest
