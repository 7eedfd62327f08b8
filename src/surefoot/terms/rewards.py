"""Reward terms. A step's reward is the sum of weight x term x control period."""

from collections.abc import Callable

import torch
from torch import Tensor

from surefoot.core import quat
from surefoot.task import quantities as q
from surefoot.task.inputs import param, use
from surefoot.task.term import derived, reward
from surefoot.terms import feet
from surefoot.terms.commands import moving, twist_command


@derived
def lin_vel_miss(command: Tensor = twist_command(), vel: Tensor = q.root_lin_vel_b()) -> Tensor:
    return (command[:, :2] - vel[:, :2]).square().sum(1).sqrt()


@derived
def yaw_rate_miss(command: Tensor = twist_command(), gyro: Tensor = q.root_ang_vel_b()) -> Tensor:
    return (command[:, 2] - gyro[:, 2]).abs()


def _peak(miss: Tensor, std: Tensor) -> Tensor:
    """A bell and a cusp: the cusp still pulls from far away and from very near."""
    ratio = miss / std
    return 0.5 * (torch.exp(-ratio.square()) + torch.exp(-ratio))


@reward
def track_lin_vel(miss: Tensor = use(lin_vel_miss), std: Tensor = param(0.5)) -> Tensor:
    return _peak(miss, std)


@reward
def track_yaw_rate(miss: Tensor = use(yaw_rate_miss), std: Tensor = param(0.5)) -> Tensor:
    return _peak(miss, std)


@reward
def alive(failed: Tensor = q.failed()) -> Tensor:
    return ~failed


@reward
def upright(rotation: Tensor = q.body_quat_w("torso"), std: Tensor = param(0.3)) -> Tensor:
    return torch.exp(-quat.down(rotation)[..., :2].square().sum((1, 2)) / std**2)


@reward
def posture(
    pos: Tensor = q.joint_pos(),
    default: Tensor = q.joint_constant("default_joint_pos"),
    std: Tensor = param(0.3, per="joints"),
) -> Tensor:
    return torch.exp(-((pos - default) / std).square().mean(1))


@reward
def height_error(
    pos: Tensor = q.root_pos_w(),
    ground: Callable[[Tensor], Tensor] = q.ground_height(),
    target: Tensor = param(),
) -> Tensor:
    return (pos[:, 2] - ground(pos) - target).square()


@reward
def vertical_speed(vel: Tensor = q.root_lin_vel_b()) -> Tensor:
    return vel[:, 2].square()


@reward
def tilt_rate(gyro: Tensor = q.root_ang_vel_b()) -> Tensor:
    return gyro[:, :2].square().sum(1)


@reward
def action_rate(action: Tensor = q.action(), previous: Tensor = q.previous_action()) -> Tensor:
    return (action - previous).square().sum(1)


@reward
def joint_speed(vel: Tensor = q.joint_vel()) -> Tensor:
    return vel.square().sum(1)


@reward
def torque(torque: Tensor = q.joint_torque()) -> Tensor:
    return torque.square().sum(1)


@reward
def joint_limits(
    pos: Tensor = q.joint_pos(), limits: Tensor = q.joint_constant("joint_range"), share: float = 0.9
) -> Tensor:
    """How far joints are outside the middle `share` of their range."""
    low, high = limits.unbind(1)
    return ((pos - (low + high) / 2).abs() - (high - low) * (share / 2)).clamp(min=0).sum(1)


@reward
def collisions(force: Tensor = q.contact_force_w("limbs"), newtons: float = 10.0) -> Tensor:
    """How many of these bodies press on anything."""
    return (force.square().sum(-1) > newtons**2).sum(1)


@reward
def feet_swing(
    height: Tensor = use(feet.foot_height),
    swing: Tensor = use(feet.swing),
    lift: Tensor = param(0.08),
    rest: Tensor = param(0.0),
    std: Tensor = param(0.04),
) -> Tensor:
    """Feet rise from their height at `rest` by `lift`, in time with the clock."""
    target = rest + lift * swing
    return torch.exp(-(height - target).abs() / std).mean(1)


@reward
def legs_swing(
    pos: Tensor = q.body_pos_w("feet"),
    rotation: Tensor = q.root_quat_w(),
    swing: Tensor = use(feet.swing),
    lift: Tensor = param(0.08),
    std: Tensor = param(0.04),
) -> Tensor:
    """Legs shorten in time with the clock. Unlike a foot's height, this shows before it lifts."""
    miss = quat.unrotate(rotation[:, None], pos - pos.mean(1, keepdim=True))[..., 2] - lift * swing
    return torch.exp(-(miss - miss.mean(1, keepdim=True)).abs().mean(1) / std)


@reward
def swing_load(force: Tensor = q.contact_force_w("feet"), swing: Tensor = use(feet.swing)) -> Tensor:
    """The share of the ground's force that is on feet which should be in the air."""
    load = force[..., 2].abs()
    return (load * (3 * swing).clamp(max=1)).sum(1) / (load.sum(1) + 1)


@reward
def feet_schedule(touching: Tensor = use(feet.touching), swing: Tensor = use(feet.swing)) -> Tensor:
    """The share of feet that are on the ground, or off it, as the clock asks."""
    return (touching != (swing > 0.2)).float().mean(1)


@reward
def feet_slip(vel: Tensor = q.body_lin_vel_w("feet"), touching: Tensor = use(feet.touching)) -> Tensor:
    return (vel[..., :2].square().sum(-1) * touching).sum(1)


@reward
def feet_air_time(
    swing: Tensor = use(feet.landed_after), moving: Tensor = use(moving), target: Tensor = param(0.25)
) -> Tensor:
    """At each landing, the seconds that the swing was longer than `target`."""
    return ((swing - target) * (swing > 0)).sum(1) * moving


@reward
def stand_still(
    vel: Tensor = q.root_lin_vel_w(), gyro: Tensor = q.root_ang_vel_b(), moving: Tensor = use(moving)
) -> Tensor:
    """The speed of a robot that is told to stand."""
    return (vel[:, :2].square().sum(1).sqrt() + 0.25 * gyro[:, 2].abs()) * ~moving
