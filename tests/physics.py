"""Back ends on the built-in robots, and plain MuJoCo as their reference."""

import functools

import numpy as np
import torch

from surefoot.config import build, compose
from surefoot.sim import registry
from surefoot.sim.protocol import FIELDS, Request
from surefoot.sim.settings import SimSettings

FEET = ("FL_calf", "FR_calf", "RL_calf", "RR_calf")


@functools.cache
def scene(task="go2_joystick_flat"):
    return build.plan(compose.compose({"task": task}).task).scene


def backend(sim, num_envs=3, fields=None, described=None, **settings):
    """Every frame, the feet's contacts, external forces, and all the fields that the engine has."""
    adapter, described = registry.backend(sim), described or scene()
    fields = tuple(name for name in FIELDS if name not in adapter.unsupported) if fields is None else fields
    contacts = tuple(described.bodies.index(name) for name in FEET if name in described.bodies)
    request = Request(
        described, 4, tuple(range(len(described.frames))), contacts, fields, fields, forces=True
    )
    device = torch.empty(0, device=registry.hardware(sim)).device
    return adapter(request, num_envs, SimSettings(name=sim, **settings), device)


def start(engine, height=None, seed=0):
    """Every env in one state: the default pose, or tumbling in the air at `height`."""
    described, random = engine.request.scene, np.random.default_rng(seed)
    qpos, qvel = described.qpos.copy(), np.zeros(described.nv)
    if height:
        turn = random.normal(size=4)
        qpos[2], qpos[3:7], qvel = height, turn / np.linalg.norm(turn), random.normal(size=described.nv)
    target = described.nominal["default_joint_pos"] + 0.15 * random.normal(size=len(described.joints))
    for tensor, values in (
        (engine.qpos, qpos),
        (engine.qvel, qvel),
        (engine.ctrl, target),
        (engine.force, 0),
    ):
        tensor.copy_(torch.tensor(values))
    everyone = torch.ones(engine.num_envs, dtype=torch.bool, device=engine.device)
    engine.restart(everyone)
    engine.refresh(everyone)


def spec(engine):
    from surefoot.scene.model import physics_spec

    return physics_spec(engine.request.scene)


def reference(engine, model, env=0):
    """Plain MuJoCo data in one env's state."""
    import mujoco

    data = mujoco.MjData(model)
    data.qpos, data.qvel, data.ctrl = (
        t.cpu().numpy() for t in (engine.qpos[env], engine.qvel[env], engine.ctrl[env, 0])
    )
    data.xfrc_applied[1:, :3] = engine.force[env].cpu().numpy()
    return data


def gap(tensor, array):
    return float(abs(tensor.cpu().numpy() - array).max())
