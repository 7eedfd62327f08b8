"""Run folders: making, locking and finding them."""

import itertools
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from surefoot.core import files
from surefoot.core.errors import SurefootError

ROOT = Path("runs")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, requested: str | None, task: str) -> "RunFolder":
        """A folder that holds nothing yet."""
        stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{re.sub(r'[^A-Za-z0-9_-]', '_', task)}"
        names = (ROOT / (f"{stem}_{n}" if n > 1 else stem) for n in itertools.count(1))
        path = Path(requested).expanduser() if requested else next(n for n in names if not n.exists())
        try:
            if path.exists() and any(path.iterdir()):
                raise FileExistsError
            (path / "checkpoints").mkdir(parents=True)
        except FileExistsError:
            if not requested:
                return cls.create(None, task)  # another run took the name first
            raise SurefootError(
                f"{path} is not empty; continue it with --resume, or choose another run.dir"
            ) from None
        except OSError as error:
            raise SurefootError(f"cannot make the run folder {path}: {error.strerror}") from None
        return cls(path)

    @classmethod
    def find(cls, name: str) -> "RunFolder":
        """A folder by path, or `latest`: the one under runs/ that saved last."""
        if name == "latest" and not Path(name).exists():
            saved = sorted(
                ROOT.glob("**/checkpoints/iteration_*.safetensors"), key=lambda p: p.stat().st_mtime
            )
            if not saved:
                raise SurefootError(f"there is no run under {ROOT.resolve()}; train one, or name its folder")
            return cls(saved[-1].parents[1])
        folder = cls(Path(name).expanduser())
        if not folder.checkpoints():
            raise SurefootError(
                f"{name} {'holds no checkpoint' if folder.path.is_dir() else 'is not a run folder'}"
            )
        return folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise SurefootError(f"another process is training in {self.path}") from None
        with held:
            for leftover in self.path.glob("checkpoints/.*"):  # of a writer that was killed
                leftover.unlink()
            yield

    def checkpoints(self) -> list[Path]:
        return sorted(self.path.glob("checkpoints/iteration_*.safetensors"))

    def checkpoint_path(self, iteration: int) -> Path:
        return self.path / "checkpoints" / f"iteration_{iteration:08d}.safetensors"

    def prune(self, keep: int) -> None:
        for path in self.checkpoints()[:-keep]:
            path.unlink()

    def describe(self, config: dict[str, Any], manifest: dict[str, Any]) -> None:
        files.write_bytes(
            self.path / "config.yaml",
            yaml.safe_dump(config, sort_keys=False, default_flow_style=None).encode(),
        )
        files.write_bytes(self.path / "manifest.json", json.dumps(manifest, indent=2).encode())


def find_checkpoint(name: str) -> Path:
    """A checkpoint file, or the newest one of a run."""
    return Path(name) if Path(name).is_file() else RunFolder.find(name).checkpoints()[-1]
