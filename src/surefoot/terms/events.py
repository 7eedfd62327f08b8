"""Events edit state or model fields in place. A reset starts from the default pose at rest."""

import torch
from torch import Tensor

from surefoot.core import quat
from surefoot.task import quantities as q
from surefoot.task.inputs import between, param, uniform
from surefoot.task.quantities import write
from surefoot.task.term import event

NONE = (0.0, 0.0)


@event
def scatter_root(
    pos: Tensor = write(q.root_pos_w()),
    rotation: Tensor = write(q.root_quat_w()),
    draw: Tensor = uniform(6),
    x: Tensor = param(NONE),
    y: Tensor = param(NONE),
    z: Tensor = param(NONE),
    roll: Tensor = param(NONE),
    pitch: Tensor = param(NONE),
    yaw: Tensor = param(NONE),
) -> None:
    offset = between(torch.stack([x, y, z, roll, pitch, yaw], 1), draw)
    pos += offset[:, :3]
    tilt = quat.from_rotation_vector(torch.nn.functional.pad(offset[:, 3:5], (0, 1)))
    rotation.copy_(quat.multiply(quat.from_yaw(offset[:, 5]), quat.multiply(rotation, tilt)))


@event
def scatter_joints(
    pos: Tensor = write(q.joint_pos()),
    limits: Tensor = q.joint_constant("joint_range"),
    draw: Tensor = uniform("joints"),
    add: Tensor = param((-0.1, 0.1)),
) -> None:
    pos.copy_((pos + between(add, draw)).clamp(limits[:, 0], limits[:, 1]))


@event
def push(
    lin_vel: Tensor = write(q.root_lin_vel_w()),
    ang_vel: Tensor = write(q.root_ang_vel_b()),
    draw: Tensor = uniform(2, 3),
    linear: Tensor = param((0.5, 0.5, 0.0)),
    angular: Tensor = param((0.0, 0.0, 0.0)),
) -> None:
    """Add up to this much velocity, either way, on each axis."""
    lin_vel += (2 * draw[:, 0] - 1) * linear
    ang_vel += (2 * draw[:, 1] - 1) * angular


@event
def external_force(
    force: Tensor = write(q.external_force()),
    draw: Tensor = uniform("bodies", 3),
    newtons: Tensor = param((0.0, 0.0, 0.0)),
) -> None:
    force.copy_((2 * draw - 1) * newtons)


@event
def friction(
    friction: Tensor = write(q.friction()), draw: Tensor = uniform(1), range: Tensor = param((0.4, 1.2))
) -> None:
    """One value per env, for every collider of these bodies."""
    friction.copy_(between(range, draw))


@event
def mass(
    mass: Tensor = write(q.mass()),
    draw: Tensor = uniform(2, "bodies"),
    scale: Tensor = param((1.0, 1.0)),
    add: Tensor = param(NONE),
) -> None:
    mass.copy_(mass * between(scale, draw[:, 0]) + between(add, draw[:, 1]))


@event
def com(
    com: Tensor = write(q.com()),
    draw: Tensor = uniform("bodies", 3),
    metres: Tensor = param((0.02, 0.02, 0.02)),
) -> None:
    com += (2 * draw - 1) * metres


@event
def gains(
    kp: Tensor = write(q.joint_field("stiffness")),
    kd: Tensor = write(q.joint_field("damping")),
    draw: Tensor = uniform(2, "joints"),
    stiffness: Tensor = param((0.9, 1.1)),
    damping: Tensor = param((0.9, 1.1)),
) -> None:
    kp *= between(stiffness, draw[:, 0])
    kd *= between(damping, draw[:, 1])


@event
def armature(
    armature: Tensor = write(q.joint_field("armature")),
    draw: Tensor = uniform("joints"),
    scale: Tensor = param((0.9, 1.1)),
) -> None:
    armature *= between(scale, draw)


@event
def joint_friction(
    friction: Tensor = write(q.joint_field("joint_friction")),
    draw: Tensor = uniform("joints"),
    add: Tensor = param((0.0, 0.2)),
) -> None:
    friction += between(add, draw)


@event
def effort_limit(
    limit: Tensor = write(q.joint_field("effort_limit")),
    draw: Tensor = uniform("joints"),
    scale: Tensor = param((0.9, 1.1)),
) -> None:
    limit *= between(scale, draw)


@event
def encoder_bias(
    bias: Tensor = write(q.joint_field("encoder_bias")),
    draw: Tensor = uniform("joints"),
    add: Tensor = param((-0.015, 0.015)),
) -> None:
    bias += between(add, draw)


@event
def gravity(
    gravity: Tensor = write(q.gravity()), draw: Tensor = uniform(3), add: Tensor = param((0.2, 0.2, 0.2))
) -> None:
    gravity += (2 * draw - 1) * add
