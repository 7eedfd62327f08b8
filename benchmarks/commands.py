"""Times the commands other than training, from launch to exit: `python benchmarks/commands.py`."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

from surefoot.cli.play import DEMOS

CLIP_MINUTES = (0.1, 2, 20)  # the shortest shows what the launch itself costs
FPS = 50


def timed(label: str, *words: object) -> None:
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "surefoot", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    print(f"| {label} | {time.perf_counter() - began:.1f} | {usage.ru_maxrss / 1e6:.2f} |", flush=True)


def write_clip(minutes: float) -> None:
    """The built-in clip, played back and forth, as a CSV."""
    with np.load("steps.npz") as clip:
        root, rotation = clip["body_pos_w"][:, 0], clip["body_quat_w"][:, 0][:, [1, 2, 3, 0]]
        rows = np.hstack([root, rotation, clip["joint_pos"]])
    frames = round(60 * FPS * minutes)
    np.savetxt("clip.csv", np.resize(np.vstack([rows, rows[::-1]]), (frames, rows.shape[1])), "%.6f", ",")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    timed("`check` of G1", "check", "--task=g1_walk_flat")
    for robot in ("Go2", "G1"):
        timed(f"`eval` of {robot}", "eval", "--run", DEMOS / f"{robot.lower()}.safetensors")
    run = f"--run={DEMOS / 'g1.safetensors'}"
    timed("`eval` of one G1, with a 20 s video", "eval", run, "--num-envs=1", "--video=g1.mp4")
    timed("`export` of G1", "export", run, "--out=g1.onnx")
    timed("`motion convert steps`", "motion", "convert", "steps", "steps.npz")
    for minutes in CLIP_MINUTES:
        write_clip(minutes)
        timed(
            f"`motion convert`, a CSV of {minutes:g} min",
            "motion",
            "convert",
            "clip.csv",
            "clip.npz",
            f"--fps={FPS}",
        )
        timed(
            f"`check` with that {minutes:g} min clip",
            "check",
            "--task=g1_motion_tracking",
            "task.motion=clip.npz",
        )
