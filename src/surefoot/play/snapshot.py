"""What the video and the viewer show of env 0."""

from dataclasses import dataclass

import numpy as np

from surefoot.task.env import Env


@dataclass(frozen=True)
class Snapshot:
    qpos: np.ndarray
    ghost: np.ndarray | None = None  # where a motion clip has the robot
    caption: str = ""


def clip_caption(frame: int) -> str:
    return f"clip frame {frame}"


def take(env: Env) -> Snapshot:
    buffers, tables, ghost = env.buffers, env.plan.scene.source.tables, None
    given = [node for node in env.plan.section("commands") if node.stateful]
    captions = [
        f"{node.path.removeprefix('commands.')} {_numbers(buffers[node.path][0].flatten().tolist())}"
        for node in given
    ]
    if "state.clip_start" in buffers:
        start = int(buffers["state.clip_start"][0])
        frame = min(start + int(buffers["episode_step"][0]), tables["motion.last"][start])
        ghost = np.hstack(
            [
                tables["motion.body_pos_w"][frame, 0],
                tables["motion.body_quat_w"][frame, 0],
                tables["motion.joint_pos"][frame],
            ]
        )
        captions.append(clip_caption(frame))
    return Snapshot(buffers["qpos"][0].cpu().numpy().copy(), ghost, "    ".join(captions))


def _numbers(values: list[float]) -> str:
    return " ".join(f"{value:+.2f}" for value in values[:8])
