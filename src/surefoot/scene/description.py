"""A scene as the task compiler sees it: names and numbers, no engine."""

import re
from dataclasses import dataclass, field

import numpy as np

from surefoot.core.selectors import Selector

MIRROR_TOLERANCE = 0.02  # metres between a part's reflection and its partner


@dataclass(frozen=True)
class Source:
    """Everything needed to rebuild a scene; a checkpoint stores it."""

    xml: str
    tables: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    source: Source
    joints: list[str]  # the actuated ones, in model order, which is also actuator order
    controls: list[str]  # what each joint's motor takes: position, velocity or torque
    joint_qpos: list[int]
    joint_dof: list[int]
    joint_axis_w: np.ndarray  # (joints, 3) in the default pose
    joint_pos_w: np.ndarray
    bodies: list[str]  # without the world
    frames: list[str]  # the bodies, then the sites
    frame_body: list[int]
    frame_pos_w: np.ndarray
    geoms: list[str]  # those that collide
    geom_body: list[int]
    free_bodies: dict[str, tuple[int, int]]  # name -> (qpos address, dof address)
    groups: dict[str, Selector]
    qpos: np.ndarray  # the default pose
    nv: int
    nominal: dict[str, np.ndarray]  # model fields and per-joint constants, by name

    def mirror_joints(self) -> tuple[list[int], list[float]] | None:
        """Each joint's left-right partner and the sign between them; None if asymmetric."""
        partners = mirror_partners(self.joints, self.joint_pos_w)
        if partners is None:
            return None
        # A rotation axis is a pseudovector: reflection in y negates its x and z.
        signs = (self.joint_axis_w * [-1, 1, -1] * self.joint_axis_w[partners]).sum(-1)
        return (partners, np.sign(signs).tolist()) if (abs(signs) > 0.99).all() else None


_SWAPS = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R"}
_SWAPS |= {right: left for left, right in _SWAPS.items()}


def mirror_partners(names: list[str], positions: np.ndarray) -> list[int] | None:
    """Pair what lies at each other's reflection; among several there, by the side in its name."""
    partners = []
    for name, reflected in zip(names, positions * [1, -1, 1], strict=True):
        swapped = [
            name[: m.start()] + _SWAPS[m.group()] + name[m.end() :]
            for m in re.finditer("|".join(sorted(_SWAPS, key=len, reverse=True)), name)
        ]
        near = [names[i] for i in np.flatnonzero(abs(positions - reflected).max(1) < MIRROR_TOLERANCE)]
        found = near if len(near) == 1 else [other for other in [*swapped, name] if other in near]
        if not found:
            return None
        partners.append(names.index(found[0]))
    return partners
