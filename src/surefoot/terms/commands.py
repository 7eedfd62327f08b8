"""Commands run once per step, and once more for an env that has just been reset."""

from typing import Any

import torch
from torch import Tensor

from surefoot.core import quat
from surefoot.task import quantities as q
from surefoot.task.inputs import between, param, state, timer, uniform, use
from surefoot.task.term import command, derived

STILL = 0.1  # a command up to this means "stand", as it does in Unitree's controller


def twist_command() -> Any:
    """(envs, 3) the commanded vx, vy and yaw rate; a task may name another under `command`."""
    return use("commands.twist", key="command")


@command
def twist(
    due: Tensor = timer((3.0, 8.0)),
    drawn: Tensor = state(6),
    draw: Tensor = uniform(6),
    rotation: Tensor = q.root_quat_w(),
    vx: Tensor = param((-1.0, 1.0)),
    vy: Tensor = param((-0.5, 0.5)),
    yaw_rate: Tensor = param((-0.5, 0.5)),
    standing: Tensor = param(0.0),
    heading: Tensor = param(0.0),
) -> Tensor:
    """A velocity in the body frame. The share `standing` is zero; `heading` turns to a bearing."""
    drawn.copy_(torch.where(due[:, None], draw, drawn))
    x, y, turn, bearing, stand, steer = drawn.unbind(1)
    error = quat.wrap(2 * torch.pi * bearing - quat.yaw(rotation))
    turn = torch.where(
        steer < heading, (0.5 * error).clamp(yaw_rate[0], yaw_rate[1]), between(yaw_rate, turn)
    )
    return torch.stack([between(vx, x), between(vy, y), turn], 1) * (stand >= standing)[:, None]


@derived
def moving(command: Tensor = twist_command()) -> Tensor:
    return command[:, :2].norm(dim=1) + command[:, 2].abs() > STILL


@command
def gait(
    step: Tensor = q.episode_step(), dt: float = q.dt(), moving: Tensor = use(moving), period: float = 0.6
) -> Tensor:
    """The sine and cosine of a stepping clock; both are zero when told to stand."""
    phase = step * (2 * torch.pi * dt / period)
    return torch.stack([phase.sin(), phase.cos()], 1) * moving[:, None]


@command
def point(
    due: Tensor = timer((3.0, 5.0)),
    drawn: Tensor = state(3),
    draw: Tensor = uniform(3),
    x: Tensor = param((0.0, 0.0)),
    y: Tensor = param((0.0, 0.0)),
    z: Tensor = param((0.0, 0.0)),
) -> Tensor:
    """A point in the world, within a box."""
    drawn.copy_(torch.where(due[:, None], draw, drawn))
    return between(torch.stack([x, y, z], 1), drawn)
