"""Where each engine-neutral field lives in a MuJoCo model, for MuJoCo and MuJoCo Warp."""

from collections.abc import Callable

import torch
from torch import Tensor

from surefoot.scene.description import Scene

ARRAYS = {
    "friction": ("geom_friction",),
    "joint_friction": ("dof_frictionloss",),
    "stiffness": ("actuator_gainprm", "actuator_biasprm"),
    "damping": ("actuator_biasprm",),
    "effort_limit": ("actuator_forcerange",),
    "gravity": ("opt.gravity",),
    "mass": ("body_mass", "body_inertia"),
    "com": ("body_ipos",),
    "armature": ("dof_armature",),
}


class ModelFields:
    """Writes fields into per-env model arrays, given as tensors that share the engine's memory."""

    def __init__(self, scene: Scene, fields: dict[str, Tensor], array: Callable[[str], Tensor]) -> None:
        self._fields = fields
        self._arrays = {name: array(name) for field in fields for name in ARRAYS[field]}
        device = next(iter(fields.values())).device if fields else None
        self._dofs = torch.tensor(scene.joint_dof, device=device)
        if "mass" in fields:
            mass = self._arrays["body_mass"][0, 1:, None]
            self._unit_inertia = self._arrays["body_inertia"][0, 1:] / mass.clamp(min=1e-12)

    def write(self, names: tuple[str, ...]) -> None:
        for name in names:
            target = self._arrays[ARRAYS[name][0]]
            value = self._fields[name].to(target.dtype)
            if name == "friction":
                target[..., 0] = value
            elif name in ("joint_friction", "armature"):
                target[:, self._dofs] = value
            elif name == "stiffness":
                target[..., 0] = value
                self._arrays["actuator_biasprm"][..., 1] = -value
            elif name == "damping":
                target[..., 2] = -value
            elif name == "effort_limit":
                target.copy_(torch.stack([-value, value], -1))
            elif name == "gravity":
                target.copy_(value)
            else:
                target[:, 1:] = value
            if name == "mass":
                self._arrays["body_inertia"][:, 1:] = self._unit_inertia * value[..., None]
