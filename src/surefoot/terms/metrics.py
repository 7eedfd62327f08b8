"""Metrics measure behaviour. Each returns a value, or (value, weight) for a weighted mean."""

import torch
from torch import Tensor

from surefoot.task import quantities as q
from surefoot.task.inputs import state, use
from surefoot.task.term import metric
from surefoot.terms import feet
from surefoot.terms.commands import moving
from surefoot.terms.rewards import lin_vel_miss, yaw_rate_miss

Weighted = tuple[Tensor, Tensor]


@metric
def falls_per_20s(failed: Tensor = q.failed(), dt: float = q.dt()) -> Tensor:
    return failed * (20 / dt)


@metric
def success_rate(failed: Tensor = q.failed(), done: Tensor = q.done()) -> Weighted:
    """The share of episodes that end without failing."""
    return ~failed, done


@metric
def lin_vel_error(miss: Tensor = use(lin_vel_miss)) -> Tensor:
    return miss


@metric
def yaw_rate_error(miss: Tensor = use(yaw_rate_miss)) -> Tensor:
    return miss


@metric
def mean_swing_s(swing: Tensor = use(feet.landed_after), moving: Tensor = use(moving)) -> Weighted:
    landings = (swing > 0).sum(1)
    return swing.sum(1) / landings.clamp(min=1), landings * moving


@metric
def drift(
    pos: Tensor = q.root_pos_w(),
    start: Tensor = state(2),
    step: Tensor = q.episode_step(),
    done: Tensor = q.done(),
) -> Weighted:
    """How far from its start an episode ends."""
    start.copy_(torch.where(step[:, None] == 1, pos[:, :2], start))
    return (pos[:, :2] - start).norm(dim=1), done


@metric
def torque_saturation(
    torque: Tensor = q.joint_torque(), limit: Tensor = q.joint_field("effort_limit")
) -> Tensor:
    """The share of motors at their limit."""
    return (torque.abs() >= 0.99 * limit).float().mean(1)


@metric
def speed_violations(vel: Tensor = q.joint_vel(), limit: Tensor = q.joint_constant("speed_limit")) -> Tensor:
    """The share of joints above their rated speed."""
    return (vel.abs() > limit).float().mean(1)


@metric
def limit_violations(pos: Tensor = q.joint_pos(), limits: Tensor = q.joint_constant("joint_range")) -> Tensor:
    """The share of joints past an end of their range."""
    return ((pos < limits[:, 0]) | (pos > limits[:, 1])).float().mean(1)


@metric
def action_rate(action: Tensor = q.action(), previous: Tensor = q.previous_action()) -> Tensor:
    """The mean change of an action per step."""
    return (action - previous).abs().mean(1)
