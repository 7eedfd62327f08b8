"""Where each iteration's metrics go."""

import json
import math
import time
from pathlib import Path
from typing import Any, Protocol

from surefoot.core import extras, files
from surefoot.core.errors import SurefootError, first_line

Row = dict[str, float]


class Sink(Protocol):
    def write(self, row: Row) -> None: ...

    def close(self) -> None: ...


class JsonLines:
    """On resume, rows after the checkpoint are dropped: those iterations run again."""

    def __init__(self, folder: Path, iteration: int) -> None:
        self._path = folder / "metrics.jsonl"
        lines = self._path.read_bytes().splitlines(keepends=True) if self._path.exists() else []
        kept = [
            line for line in lines if line.endswith(b"}\n") and json.loads(line)["iteration"] <= iteration
        ]
        files.write_bytes(self._path, b"".join(kept))

    def write(self, row: Row) -> None:
        finite = {name: value if math.isfinite(value) else None for name, value in row.items()}
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(finite) + "\n")
        except OSError as error:
            raise SurefootError(f"cannot write {self._path}: {error.strerror}") from None

    def close(self) -> None:
        pass


class TensorBoard:
    """Written without a thread, so that a full disk is an error and not a hang."""

    def __init__(self, folder: Path, iteration: int) -> None:
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto import event_pb2

        self._events = event_pb2
        self._writer = EventsWriter(str(folder.resolve() / "events"), f".{iteration}")
        restart = event_pb2.SessionLog(status=event_pb2.SessionLog.START)
        self._writer.write_event(event_pb2.Event(step=iteration + 1, session_log=restart))

    def write(self, row: Row) -> None:
        event = self._events.Event(wall_time=time.time(), step=int(row["iteration"]))
        for name, value in row.items():
            event.summary.value.add(tag=name if "/" in name else f"train/{name}", simple_value=value)
        self._writer.write_event(event)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


class Wandb:
    def __init__(self, folder: Path, project: str, config: dict[str, Any]) -> None:
        wandb = extras.load("wandb")
        try:
            self._run = wandb.init(project=project, name=folder.name, dir=folder, config=config)
        except wandb.Error as error:
            raise SurefootError(f"W&B did not start: {first_line(error)}") from None

    def write(self, row: Row) -> None:
        self._run.log(row, step=int(row["iteration"]))

    def close(self) -> None:
        self._run.finish()
