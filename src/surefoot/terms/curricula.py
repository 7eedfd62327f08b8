"""Curricula run in every step and edit parameters in place, so no graph is captured again."""

import torch
from torch import Tensor

from surefoot.task import quantities as q
from surefoot.task.inputs import param, tunable
from surefoot.task.term import curriculum


@curriculum
def stages(
    value: Tensor = tunable(),
    now: Tensor = q.total_steps(),
    steps: Tensor = param(),
    values: Tensor = param(),
) -> None:
    """From each of `steps` on, the target has the matching one of `values`."""
    for step, stage in zip(steps, values, strict=True):
        value.copy_(torch.where(now >= step, stage, value))


@curriculum
def ramp(
    value: Tensor = tunable(),
    now: Tensor = q.total_steps(),
    steps: Tensor = param(),
    start: Tensor = param(),
    end: Tensor = param(),
) -> None:
    """The target goes from `start` to `end` between the two `steps`."""
    value.copy_(start.lerp(end, ((now - steps[0]) / (steps[1] - steps[0])).clamp(0, 1)))
