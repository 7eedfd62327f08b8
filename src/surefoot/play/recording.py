"""Records an episode, and has another process render it, which can fail without harm."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from surefoot.core import files
from surefoot.core.errors import SurefootError, last_line
from surefoot.play import snapshot
from surefoot.play.render import NO_GL
from surefoot.play.snapshot import Snapshot
from surefoot.scene.description import Source
from surefoot.task.env import Env
from surefoot.task.spec import TaskSpec

FPS, LONGEST = 25, 180  # frames per second, at most; seconds of video
SILENCE = 60  # seconds without a frame, after which a renderer counts as hung

GL_HINT = "install EGL or OSMesa (`apt-get install libegl1 libgl1-mesa-dri`, or `libosmesa6`)"
WORKER = [sys.executable, "-P", "-m", "surefoot.play.render"]


def gl_backends() -> list[str]:
    """To try in turn. GLFW needs a display, and on Linux can hang without one."""
    if chosen := os.environ.get("MUJOCO_GL"):
        return [chosen]
    return ["egl", "osmesa"] if sys.platform == "linux" else ["glfw"]


def start_worker(
    backend: str, *arguments: str, stderr: Any = subprocess.DEVNULL
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [*WORKER, *arguments], env={**os.environ, "MUJOCO_GL": backend}, stdout=subprocess.PIPE, stderr=stderr
    )


class Recording:
    def __init__(self) -> None:
        self.snapshots: list[Snapshot] = []

    @classmethod
    def of_clip(cls, task: TaskSpec, source: Source, qpos: np.ndarray) -> "Recording":
        recording = cls()
        recording.task, recording.source = task, source
        recording.snapshots = [
            Snapshot(pose, caption=snapshot.clip_caption(frame)) for frame, pose in enumerate(qpos)
        ]
        return recording

    def watch(self, env: Env) -> None:
        self.task, self.source = env.plan.spec, env.plan.scene.source
        if len(self.snapshots) * env.plan.dt < LONGEST:
            self.snapshots.append(snapshot.take(env))

    def save(self, path: Path) -> str | None:
        """Write the video, or return what prevented it."""
        try:
            if path.suffix.lower() != ".mp4":
                raise SurefootError(f"{path} must end in .mp4")
            with tempfile.TemporaryDirectory() as folder, files.replacing(path) as partial:
                self._render(Path(folder), partial)
        except SurefootError as error:
            return str(error)
        print(f"Wrote {path}")
        return None

    def _render(self, folder: Path, video: Path) -> None:
        dt = self.task.physics.control_dt
        stride = max(1, round(1 / (FPS * dt)))
        shown = self.snapshots[::stride]
        job = {
            "qpos": [s.qpos for s in shown],
            "captions": [s.caption for s in shown],
            "fps": 1 / (stride * dt),
        }
        job |= {
            "ghost": [s.ghost for s in shown if s.ghost is not None],
            "xml": self.source.xml,
            "robot": self.task.robot.model,
        }
        job |= {name: table for name, table in self.source.tables.items() if name.startswith("terrain.")}
        np.savez(folder / "job.npz", **job)  # type: ignore[arg-type]
        for backend in gl_backends():
            status, frames, message = _run(backend, folder, video, len(shown))
            if status == 0:
                return
            if status != NO_GL and (frames or status > 0):
                raise SurefootError(f"the renderer was killed by signal {-status}" if status < 0 else message)
        fix = f"unset MUJOCO_GL={backend}, or {GL_HINT}" if os.environ.get("MUJOCO_GL") else GL_HINT
        raise SurefootError(f"OpenGL does not work through {' or '.join(gl_backends())}; {fix}")


def _run(backend: str, folder: Path, video: Path, total: int) -> tuple[int, int, str]:
    """The worker's exit status, the frames it drew, and its last words."""
    log, console, frames = folder / "log", Console(stderr=True), 0
    with (
        log.open("wb") as stderr,
        start_worker(backend, str(folder / "job.npz"), str(video.resolve()), stderr=stderr) as worker,
    ):
        watchdog = threading.Timer(SILENCE, worker.kill)
        watchdog.start()
        try:
            for _ in track(
                worker.stdout or (),
                "Rendering",
                total,
                console=console,
                transient=True,
                disable=not console.is_terminal,
            ):
                frames += 1
                watchdog.cancel()
                watchdog = threading.Timer(SILENCE, worker.kill)
                watchdog.start()
            worker.wait()
        finally:
            watchdog.cancel()
            worker.kill()
    return worker.returncode, frames, last_line(log.read_text(errors="replace"))
