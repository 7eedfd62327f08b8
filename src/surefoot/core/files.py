"""Reading and writing files, with errors that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from surefoot.core.errors import SurefootError


def read_bytes(path: Path, limit_mb: float) -> bytes:
    try:
        if path.stat().st_size > limit_mb * 1e6:
            raise SurefootError(f"{path} is larger than the limit of {limit_mb:g} MB")
        return path.read_bytes()
    except OSError as error:
        raise SurefootError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` once it is whole and on the disk."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch()
            mode = partial.stat().st_mode  # the umask's; safetensors would leave a private file
            yield partial
            partial.chmod(mode)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SurefootError(f"cannot write {path}: {error.strerror}") from None


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
