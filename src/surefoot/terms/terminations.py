"""Termination terms. The time limit needs none: it is the task's `episode_seconds`."""

from collections.abc import Callable

from torch import Tensor

from surefoot.task import quantities as q
from surefoot.task.inputs import param
from surefoot.task.term import termination


@termination
def tilted(gravity: Tensor = q.gravity_b(), radians: Tensor = param(1.0)) -> Tensor:
    return -gravity[:, 2] < radians.cos()


@termination
def too_low(
    pos: Tensor = q.root_pos_w(),
    ground: Callable[[Tensor], Tensor] = q.ground_height(),
    height: Tensor = param(),
) -> Tensor:
    return pos[:, 2] - ground(pos) < height


@termination
def touched(force: Tensor = q.contact_force_w(), newtons: float = 1.0) -> Tensor:
    return (force.square().sum(-1) > newtons**2).any(1)
