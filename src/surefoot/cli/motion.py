"""`surefoot motion`."""

import io
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.cli import common
from surefoot.config import build, compose
from surefoot.core import extras, files
from surefoot.core.errors import SurefootError, warn
from surefoot.task.spec import TaskSpec


def _load(args: Namespace) -> tuple[TaskSpec, Any, dict[str, Any]]:
    """The task's scene, its skeleton and the clips, as recorded."""
    task = TaskSpec.parse(compose.load_task(args.task or "g1_motion_tracking")[0] | {"motion": None}, "task")
    model = extras.load("surefoot.scene.model").parse(build.source(task)).compile()
    skeleton = extras.load("surefoot.scene.motion.clip").Skeleton(model)
    wanted = task.model_copy(update={"motion": args.file, "motion_fps": args.fps})
    clips = extras.load("surefoot.scene.motion.library").clips(wanted, skeleton, "--fps ")
    for name, clip in clips.items():
        if args.fps and clip.fps != args.fps:
            warn(f"{name} records {clip.fps:g} fps, so --fps is ignored")
    return task, skeleton, clips


def _only(clips: dict[str, Any]) -> Any:
    if len(clips) > 1:
        raise SurefootError(f"that folder holds {len(clips)} clips; name one")
    return next(iter(clips.values()))


def convert(args: Namespace) -> None:
    if args.out.suffix != ".npz" or (args.out.exists() and args.out.resolve() == Path(args.file).resolve()):
        raise SurefootError(f"the output must be an .npz file other than the input, not {args.out}")
    _, skeleton, clips = _load(args)
    clip, buffer = _only(clips).resampled(args.out_fps), io.BytesIO()
    names = {"joint_names": skeleton.joints, "body_names": skeleton.bodies}
    np.savez(buffer, fps=np.array([clip.fps]), **clip.arrays(skeleton), **names)
    files.write_bytes(args.out, buffer.getvalue())
    print(f"Wrote {args.out}: {len(clip.qpos)} frames at {clip.fps:g} fps")


def info(args: Namespace) -> None:
    task, skeleton, clips = _load(args)
    for name, clip in clips.items():
        root, frames = clip.qpos[:, :3], len(clip.qpos)
        through = (
            extras.load("surefoot.scene.motion.library").penetrations(clip, skeleton, [*task.boxes])
            if task.boxes
            else []
        )
        common.print_rows(
            [
                (name, clip.format),
                ("length", f"{frames} frames at {clip.fps:g} fps, {(frames - 1) / clip.fps:.2f} s"),
                ("travel", f"{np.linalg.norm(root[-1, :2] - root[0, :2]):.2f} m from start to end"),
                ("root height", f"{root[:, 2].min():.2f} to {root[:, 2].max():.2f} m"),
                ("fastest joint", f"{abs(np.diff(clip.qpos[:, 7:], axis=0)).max() * clip.fps:.1f} rad/s"),
                *(("obstacle", report) for report in through),
            ]
        )


def play(args: Namespace) -> None:
    task, _, clips = _load(args)
    clip, source = _only(clips).resampled(1 / task.physics.control_dt), build.source(task)
    if not args.video:
        return extras.load("surefoot.play.viewer", "render").watch_clip(task, source, clip.qpos, args.port)
    recording = extras.load("surefoot.play.recording").Recording.of_clip(task, source, clip.qpos)
    if problem := recording.save(args.video):
        raise SurefootError(f"no video: {problem}")
    return None
