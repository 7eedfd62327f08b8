"""The default clip: a biped takes six steps forward, with its weight always over its feet."""

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError
from surefoot.scene.motion.clip import Clip, Skeleton

FPS = 50
STEPS, STEP_LENGTH, LIFT = 6, 0.27, 0.07
WAIT, SWING, SHIFT = 0.4, 0.36, 0.14  # seconds: at each end, on one foot, on both between steps
CROUCH, ARM_SWING = 0.015, 0.8  # metres below the default pose; radians per metre between the feet


def generate(skeleton: Skeleton, feet: list[str]) -> Clip:
    model = skeleton.model
    sites = [mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, name) for name in feet]
    if len(sites) != 2 or min(sites) < 0:
        raise SurefootError(
            "the built-in clip is for a robot whose `feet` are two sites; pass task.motion=FILE"
        )
    qpos = model.key_qpos[0].copy()
    data = skeleton.pose(qpos)
    mujoco.mj_comPos(model, data)
    paths, pressure = _footsteps(data.site_xpos[sites] * [1, 1, 0])
    centre = _centre_of_mass(pressure, data.subtree_com[1, 2])
    # Each shoulder swings with the foot of the other side.
    shoulders = [j for j in range(1, model.njnt) if "shoulder_pitch" in model.joint(j).name]
    swing = ARM_SWING * np.sign(data.xanchor[shoulders, 1]) * np.sign(paths[0, 0, 1])
    qpos[2] -= CROUCH
    frames = []
    for targets, xy in zip(paths, centre, strict=True):
        qpos[model.jnt_qposadr[shoulders]] = model.key_qpos[0, model.jnt_qposadr[shoulders]] + swing * (
            targets[0, 0] - targets[1, 0]
        )
        for _ in range(8):
            _approach(skeleton, qpos, sites, targets, xy)
        frames.append(qpos.copy())
    return Clip(np.array(frames), FPS, "generated")


def _footsteps(start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per frame, both feet's positions and the centre of pressure."""
    starts = WAIT + SHIFT + np.arange(STEPS) * (SWING + SHIFT)
    end = starts[-1] + SWING + SHIFT
    time = np.arange(round((end + WAIT) * FPS) + 1) / FPS
    paths, feet = np.tile(start, (len(time), 1, 1)), start.copy()
    knots = {WAIT: feet.mean(0)}
    for step, begins in enumerate(starts):
        foot, length = step % 2, STEP_LENGTH * (1 if step in (0, STEPS - 1) else 2)
        share = np.clip((time - begins) / SWING, 0, 1)
        paths[:, foot, 0] += length * (1 - np.cos(np.pi * share)) / 2
        paths[:, foot, 2] += LIFT * np.sin(np.pi * share) ** 2
        knots[begins] = knots[begins + SWING] = feet[1 - foot].copy()
        feet[foot, 0] += length
    knots[end] = feet.mean(0)
    return paths, np.stack(
        [np.interp(time, [*knots], axis) for axis in np.transpose([*knots.values()])[:2]], 1
    )


def _centre_of_mass(pressure: np.ndarray, height: float) -> np.ndarray:
    """Solve the inverted pendulum, p = c - (height / g) c'', at rest at both ends."""
    count = len(pressure)
    second = np.eye(count, k=1) + np.eye(count, k=-1) - 2 * np.eye(count)
    second[0, 0] = second[-1, -1] = -1
    return np.linalg.solve(np.eye(count) - height / 9.81 * FPS**2 * second, pressure)


def _approach(
    skeleton: Skeleton, qpos: np.ndarray, sites: list[int], targets: np.ndarray, centre: np.ndarray
) -> None:
    """One Newton step towards level feet at `targets`, under a centre of mass at `centre`."""
    model, data = skeleton.model, skeleton.pose(qpos)
    mujoco.mj_comPos(model, data)
    jacobian, error = np.zeros((15, model.nv)), np.zeros(15)
    for row, site, target in zip((0, 6), sites, targets, strict=True):
        mujoco.mj_jacSite(model, data, jacobian[row : row + 3], jacobian[row + 3 : row + 6], site)
        rotation = data.site_xmat[site].reshape(3, 3)
        error[row : row + 6] = *(target - data.site_xpos[site]), *np.cross(rotation.T, np.eye(3)).sum(0) / 2
    mujoco.mj_jacSubtreeCom(model, data, jacobian[12:], 1)
    error[12:14] = centre - data.subtree_com[1, :2]
    free = abs(jacobian[:12]).sum(0) > 0
    free[2:6] = False  # the root keeps its height and stays upright
    velocity = np.zeros(model.nv)
    velocity[free] = np.linalg.lstsq(jacobian[:14, free], error[:14])[0]
    mujoco.mj_integratePos(model, qpos, velocity, 1)
