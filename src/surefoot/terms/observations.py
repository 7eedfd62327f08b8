"""Observation terms. Each declares its left-right mirror image, for symmetric policies."""

from collections.abc import Callable

import torch
from torch import Tensor

from surefoot.core import quat
from surefoot.task import quantities as q
from surefoot.task.inputs import param, use
from surefoot.task.symmetry import ACTIONS
from surefoot.task.term import observation
from surefoot.terms import feet
from surefoot.terms.commands import twist_command

VECTOR, AXIAL = (1, -1, 1), (-1, 1, -1)


@observation(mirror=AXIAL)
def base_ang_vel(gyro: Tensor = q.root_ang_vel_b()) -> Tensor:
    return gyro


@observation(mirror=VECTOR)
def base_lin_vel(velocity: Tensor = q.root_lin_vel_b()) -> Tensor:
    return velocity


@observation(mirror=VECTOR)
def projected_gravity(gravity: Tensor = q.gravity_b()) -> Tensor:
    return gravity


@observation(mirror=(1,))
def base_height(
    pos: Tensor = q.root_pos_w(), ground: Callable[[Tensor], Tensor] = q.ground_height()
) -> Tensor:
    return pos[:, 2] - ground(pos)


@observation(over="joints")
def joint_pos(
    pos: Tensor = q.joint_pos(),
    default: Tensor = q.joint_constant("default_joint_pos"),
    bias: Tensor = q.joint_field("encoder_bias"),
) -> Tensor:
    """What the encoders read, less the default pose."""
    return pos + bias - default


@observation(over="joints")
def joint_vel(vel: Tensor = q.joint_vel()) -> Tensor:
    return vel


@observation(over=ACTIONS)
def last_action(action: Tensor = q.action()) -> Tensor:
    return action


@observation(mirror=(1, -1, -1))
def velocity_command(command: Tensor = twist_command()) -> Tensor:
    return command


@observation(mirror=(-1, -1))
def gait_phase(clock: Tensor = use("commands.gait")) -> Tensor:
    """In the mirror, the other side steps: the clock is half a period on."""
    return clock


@observation
def site_lin_vel(vel: Tensor = q.body_lin_vel_w("site"), rotation: Tensor = q.body_quat_w("site")) -> Tensor:
    """What a velocimeter at a site reads."""
    return quat.unrotate(rotation, vel)


@observation
def clocks(
    step: Tensor = q.episode_step(), dt: float = q.dt(), period: Tensor = param(), offsets: Tensor = param()
) -> Tensor:
    """The cosines, then the sines, of clocks that never stop. `offsets` are shares of the period."""
    phase = 2 * torch.pi * (step[:, None] * dt / period + offsets)
    return torch.cat([phase.cos(), phase.sin()], 1)


@observation(over="feet")
def foot_contact(touching: Tensor = use(feet.touching)) -> Tensor:
    return touching.float()


@observation(over="feet")
def foot_height(height: Tensor = use(feet.foot_height)) -> Tensor:
    return height
