"""A clip is a free root and joints over time. All else is rebuilt from those."""

from dataclasses import dataclass

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError

MAX_FRAMES = 1_000_000


class Skeleton:
    """A model whose first joint is the robot's free root, and forward kinematics on it."""

    def __init__(self, model: mujoco.MjModel) -> None:
        if not model.njnt or model.nq != model.njnt + 6 or model.jnt_type[0] != mujoco.mjtJoint.mjJNT_FREE:
            raise SurefootError("a motion needs a scene with one free body, the robot")
        self.model, self.data = model, mujoco.MjData(model)
        self.joints = [model.joint(j).name for j in range(1, model.njnt)]
        self.bodies = [model.body(b).name for b in range(1, model.nbody)]

    def pose(self, qpos: np.ndarray) -> mujoco.MjData:
        self.data.qpos = qpos
        mujoco.mj_kinematics(self.model, self.data)
        return self.data


@dataclass(frozen=True)
class Clip:
    qpos: np.ndarray  # (frames, 7 + joints): position, wxyz quaternion, joints in model order
    fps: float
    format: str
    open_ended: bool = False  # resampling leaves out the last instant, as mjlab does for a CSV

    def resampled(self, fps: float) -> "Clip":
        qpos = self.qpos.copy()
        rotation = qpos[:, 3:7]
        rotation /= np.linalg.norm(rotation, axis=1, keepdims=True)
        # q and -q are one rotation; keep to one side, or interpolation takes the long way.
        rotation[1:] *= np.cumprod(np.where((rotation[1:] * rotation[:-1]).sum(1) < 0, -1, 1))[:, None]
        span = (len(qpos) - 1) * fps / self.fps
        count = int(span + (1 - 1e-6 if self.open_ended else 1 + 1e-6))
        if not 3 <= count <= MAX_FRAMES:
            raise SurefootError(f"the clip has {count} frames at {fps:g} fps; it needs 3 to {MAX_FRAMES:,}")
        time = np.arange(count) * self.fps / fps
        before = np.minimum(time.astype(int), len(qpos) - 2)
        share, a, b = (time - before)[:, None], qpos[before], qpos[before + 1]
        result = a + share * (b - a)
        angle = np.arccos(np.clip((a[:, 3:7] * b[:, 3:7]).sum(1, keepdims=True), -1, 1)) / np.pi
        mix = (1 - share) * np.sinc((1 - share) * angle) * a[:, 3:7] + share * np.sinc(share * angle) * b[
            :, 3:7
        ]
        result[:, 3:7] = mix / np.sinc(angle)
        return Clip(result, fps, self.format)

    def arrays(self, skeleton: Skeleton) -> dict[str, np.ndarray]:
        """mjlab's arrays, with velocities from central differences. Bodies are link origins."""
        model, count = skeleton.model, len(self.qpos)
        qvel, bodies = np.zeros((count, model.nv)), np.zeros((count, model.nbody - 1, 13), np.float32)
        centre = np.zeros((count, 1, 3))
        for frame, qpos in enumerate(self.qpos):
            before, after = max(frame - 1, 0), min(frame + 1, count - 1)
            mujoco.mj_differentiatePos(
                model, qvel[frame], (after - before) / self.fps, self.qpos[before], self.qpos[after]
            )
            data = skeleton.pose(qpos)
            data.qvel = qvel[frame]
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            bodies[frame], centre[frame] = (
                np.hstack([data.xpos, data.xquat, data.cvel])[1:],
                data.subtree_com[1],
            )
        pos, quat, ang_vel, lin_vel = np.split(bodies, [3, 7, 10], axis=2)
        arrays = {
            "joint_pos": self.qpos[:, 7:],
            "joint_vel": qvel[:, 6:],
            "body_pos_w": pos,
            "body_quat_w": quat,
            "body_lin_vel_w": lin_vel + np.cross(ang_vel, pos - centre),
            "body_ang_vel_w": ang_vel,
        }
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
