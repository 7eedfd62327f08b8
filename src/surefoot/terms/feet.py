"""What rewards, observations and metrics share about feet."""

from collections.abc import Callable

import torch
from torch import Tensor

from surefoot.task import quantities as q
from surefoot.task.inputs import state, use
from surefoot.task.term import derived


@derived
def touching(force: Tensor = q.contact_force_w("feet")) -> Tensor:
    """(envs, feet) whether the contact force is above 1 N."""
    return force.square().sum(-1) > 1


@derived
def foot_height(
    pos: Tensor = q.body_pos_w("feet"), ground: Callable[[Tensor], Tensor] = q.ground_height()
) -> Tensor:
    return pos[..., 2] - ground(pos)


@derived
def landed_after(
    touching: Tensor = use(touching), air: Tensor = state("feet"), dt: float = q.dt()
) -> Tensor:
    """(envs, feet) the seconds that a foot was in the air, in the step it lands; else 0."""
    swing = air * touching
    air.copy_(torch.where(touching, 0, air + dt))
    return swing
