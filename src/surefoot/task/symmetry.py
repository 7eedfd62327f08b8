"""The left-right reflection of observations and actions, from names and declarations."""

from dataclasses import dataclass

import numpy as np

from surefoot.core.errors import SurefootError
from surefoot.scene.description import Scene, mirror_partners
from surefoot.task.actions import Actions
from surefoot.task.graph import Node
from surefoot.task.observations import Observations
from surefoot.task.term import REVERSED

ACTIONS = "actions"  # `over=` for a term with one value per action
_FIX = "or set task.symmetric=false"


@dataclass(frozen=True)
class Reflection:
    """The mirror image of a vector x is `signs * x[order]`."""

    order: np.ndarray
    signs: np.ndarray

    @classmethod
    def join(cls, parts: list["Reflection"]) -> "Reflection":
        starts = np.cumsum([0, *(len(part.order) for part in parts)])
        order = [part.order + start for part, start in zip(parts, starts, strict=False)]
        return cls(np.concatenate(order), np.concatenate([part.signs for part in parts]))


def reflections(scene: Scene, actions: Actions, observations: Observations) -> dict[str, Reflection]:
    action = _over_joints(scene, actions.joints, "actions")
    scale = np.concatenate([part.scale for part in actions.parts])
    pose = scene.nominal["default_joint_pos"][[scene.joints.index(j) for j in actions.joints]]
    if not np.allclose(scale, scale[action.order]) or not np.allclose(
        pose, action.signs * pose[action.order], atol=1e-3
    ):
        raise SurefootError(f"the default pose or action scales differ between the sides; match them {_FIX}")
    terms = {
        node.path: _of_term(scene, node, observations.shapes[node.path], action)
        for node in observations.actor + observations.critic
    }
    repeats = zip(observations.actor, observations.entries, strict=True)
    actor = [terms[node.path] for node, entry in repeats for _ in range(entry.history)]
    return {"action": action, "actor": Reflection.join(actor), "critic": Reflection.join([*terms.values()])}


def _of_term(scene: Scene, node: Node, shape: tuple[int, ...], action: Reflection) -> Reflection:
    term = node.term
    if term.mirror is None and term.over is None:
        raise SurefootError(
            f"{node.path}: declare its reflection, as in @observation(mirror=(1, -1, 1)), {_FIX}"
        )
    order = np.arange(np.prod(shape, dtype=int)).reshape(shape or (1,))
    try:
        signs = np.broadcast_to(term.mirror or 1, order.shape).astype(float)
        if term.over == REVERSED:
            order = order[::-1]
        elif term.over:
            rows = action if term.over == ACTIONS else _over_names(scene, node, node.settings[term.over])
            order, signs = order[rows.order].reshape(order.shape), (signs.T * rows.signs).T
    except (ValueError, IndexError, KeyError):
        raise SurefootError(f"{node.path}: its mirror= and over= do not fit its shape, {shape}") from None
    return Reflection(order.ravel(), signs.ravel())


def _over_names(scene: Scene, node: Node, names: list[str]) -> Reflection:
    if set(names) <= set(scene.joints):
        return _over_joints(scene, names, node.path)
    partners = mirror_partners(names, scene.frame_pos_w[[scene.frames.index(n) for n in names]])
    if partners is None:
        raise SurefootError(f"{node.path}: select both sides of {', '.join(names)}, {_FIX}")
    return Reflection(np.array(partners), np.ones(len(names)))


def _over_joints(scene: Scene, names: list[str], where: str) -> Reflection:
    mirror = scene.mirror_joints()
    if mirror is None:
        raise SurefootError("the robot's joints do not pair up left and right; set task.symmetric=false")
    joints = [scene.joints.index(name) for name in names]
    if any(mirror[0][joint] not in joints for joint in joints):
        raise SurefootError(f"{where}: select the joints of both sides, {_FIX}")
    return Reflection(np.array([joints.index(mirror[0][j]) for j in joints]), np.array(mirror[1])[joints])
