"""Runs each step of a NaN dump again, from the state that it began in."""

from typing import Any

import torch
from torch import Tensor

from surefoot.core import extras
from surefoot.runs.checkpoint import section
from surefoot.scene.description import Source
from surefoot.scene.spec import RobotSpec
from surefoot.sim import registry
from surefoot.sim.protocol import Request, SetField
from surefoot.sim.settings import SimSettings
from surefoot.task.guard import broken


def replay(
    dump: dict[str, Tensor], task: dict[str, Any], source: Source, sim: SimSettings
) -> list[tuple[float, float, float, bool]]:
    """Per step, oldest first: the largest |qvel|, |target| and |qvel| after it, and whether it broke."""
    fields = section(dump, "field.")
    scene = extras.load("surefoot.scene.model").describe(source, RobotSpec.parse(task["robot"]))
    request = Request(scene, task["physics"]["substeps"], fields=tuple(fields), forces="force" in dump)
    backend = registry.backend(sim.name)(request, 1, sim, torch.device("cpu"))
    for name, values in fields.items():
        backend.apply(SetField(name, values[None]))
    steps = []
    for step in range(len(dump["qpos"])):
        for name in dump.keys() & {"qpos", "qvel", "ctrl", "force"}:
            getattr(backend, name).copy_(dump[name][step])
        backend.step()
        before, target, after = (
            float(v.abs().max()) for v in (dump["qvel"][step], dump["ctrl"][step], backend.qvel)
        )
        steps.append((before, target, after, bool(broken(backend.qpos, backend.qvel))))
    return steps
