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
def landed_after(touching: Tensor = use(touching), air: Tensor = state("feet"), dt: float = q.dt()) -> Tensor:
    """(envs, feet) the seconds that a foot was in the air, in the step it lands; else 0."""
    swing = air * touching
    air.copy_(torch.where(touching, 0, air + dt))
    return swing


@derived
def swing(
    clock: Tensor = use("commands.gait"), home: Tensor = q.default_pos_w("feet"), trot: bool = True
) -> Tensor:
    """(envs, feet) how far into the air the clock wants each foot, from 0 to 1.

    The left foot rises in the clock's first half. In a trot, hind feet go with the far front foot.
    """
    ahead = (home[None, :, 0] > home[:, None, 0] + 0.05) & (home[None, :, 1] * home[:, None, 1] > 0)
    lead = home[:, 1].sign() * (1 - 2 * (ahead.sum(1) % 2) * trot)
    return (clock[:, :1] * lead).clamp(min=0)
