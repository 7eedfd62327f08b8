"""A scene and a back end that need no engine: a gliding root with two mirrored joints."""

import numpy as np
import torch

from surefoot.config import documents, plugins
from surefoot.config.compose import compose
from surefoot.scene.description import Scene, Source
from surefoot.sim.protocol import Backend
from surefoot.sim.settings import SimSettings
from surefoot.task.env import Env
from surefoot.task.plan import compile_task
from surefoot.task.spec import TaskSpec

POSITIONS = np.array([[0, 0, 0.5], [0, 0.1, 0], [0, -0.1, 0]])
SCENE = Scene(
    source=Source("<toy/>"),
    joints=["left_hip", "right_hip"],
    controls=["position"] * 2,
    joint_qpos=[7, 8],
    joint_dof=[6, 7],
    joint_axis_w=np.array([[1.0, 0, 0]] * 2),
    joint_pos_w=POSITIONS[1:],
    bodies=["trunk", "left_foot", "right_foot"],
    frames=["trunk", "left_foot", "right_foot"],
    frame_body=[0, 1, 2],
    frame_pos_w=POSITIONS,
    geoms=["left", "right"],
    geom_body=[1, 2],
    free_bodies={"trunk": (0, 0)},
    groups={"joints": ".*", "root": "trunk", "feet": ".*_foot", "torso": "trunk", "limbs": ".*_foot"},
    qpos=np.array([0, 0, 0.5, 1, 0, 0, 0, 0.1, -0.1]),
    nv=8,
    nominal={
        **{name: np.ones(2) for name in ("friction", "armature", "joint_friction", "damping")},
        **{name: np.full(2, 20.0) for name in ("stiffness", "effort_limit", "speed_limit")},
        "mass": np.ones(3),
        "com": np.zeros((3, 3)),
        "gravity": np.array([0, 0, -9.81]),
        "default_joint_pos": np.array([0.1, -0.1]),
        "joint_range": np.array([[-2.0, 2.0]] * 2),
    },
)
TASK = {
    "robot": {"model": "toy", "motors": {}},
    "episode_seconds": 0.2,
    "actions": {"joint_position": {}},
    "observations": {"actor": {"joint_pos": {}, "last_action": {}}},
}


class Toy(Backend):
    """Joints close a fifth of the gap to their targets per substep. A foot with q < 0 touches."""

    def step(self):
        for ctrl in self.ctrl.unbind(1):
            self.qvel[:, 6:] = (ctrl - self.qpos[:, 7:]) * 40
            self.qpos[:, 7:] += self.qvel[:, 6:] * 0.005
            self.qpos[:, :3] += self.qvel[:, :3] * 0.005
        for slot, body in enumerate(self.request.contacts):
            self.contact_force[:, slot, 2] = 50 * (self.qpos[:, 6 + body] < 0)
        self.refresh(None)

    def refresh(self, moved):
        for slot, frame in enumerate(self.request.frames):
            self.frames[:, slot, :7] = self.qpos[:, :7]
            self.frames[:, slot, 7:] = self.qvel[:, :6]
            self.frames[:, slot, 2] += self.qpos[:, 6 + frame] if frame else 0

    def restart(self, mask):
        pass

    def upload(self, names):
        pass

    def _resize(self, sizes):
        self.overflow.fill_(False)


class Traced(Toy):
    traced = True


def spec(changes=None):
    return TaskSpec.parse(documents.assign(TASK, changes or {}))


def plan(changes=None, **options):
    plugins.load_library()
    return compile_task(spec(changes), SCENE, **options)


def env(changes=None, num_envs=4, seed=0, backend=Toy, **options):
    compiled = plan(changes)
    engine = backend(compiled.request, num_envs, SimSettings(name="toy", threads=1), torch.device("cpu"))
    made = Env(compiled, engine, seed, **options)
    made.reset()
    return made


def trainer(monkeypatch, changes=None, backend=Toy, **overrides):
    """Overrides are written with __ for dots."""
    from surefoot.learn.runner import Trainer

    monkeypatch.setattr("surefoot.sim.registry.backend", lambda name: backend)
    settings = {
        "task": spec(changes),
        "sim": "mujoco",
        "sim.threads": 1,
        "algo.num_envs": 16,
        "algo.bf16": False,
    }
    if overrides.get("algo") == "flashsac":
        settings |= {
            "algo.batch_size": 64,
            "algo.actor_width": 16,
            "algo.critic_width": 32,
            "algo.warmup_steps": 8,
            "algo.replay_size": 4000,
        }
    else:
        settings |= {"algo.hidden": [32], "algo.rollout_steps": 10, "algo.minibatches": 2}
    return Trainer(compose(settings | {k.replace("__", "."): v for k, v in overrides.items()}), plan(changes))


def walking():
    """Changes that give the toy every manager of the built-in walking task."""
    from surefoot.config.compose import load_task

    task = load_task("base/biped")[0]
    extra = {
        "observations.actor.joint_vel": {"history": 3, "delay": [0, 2], "bias": 0.1},
        "events.push.every": [0.04, 0.1],
    }
    return {
        key: value for key, value in task.items() if key not in ("episode_seconds", "gate", "play")
    } | extra
