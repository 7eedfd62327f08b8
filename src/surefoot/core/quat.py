"""Rotations as unit quaternions in wxyz order. Leading axes broadcast."""

import torch
from torch import Tensor


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def rotate(quat: Tensor, vector: Tensor) -> Tensor:
    """A vector given in the frame `quat`, in that frame's parent."""
    axis = quat[..., 1:]
    twice = 2 * _cross(axis, vector)
    return vector + quat[..., :1] * twice + _cross(axis, twice)


def unrotate(quat: Tensor, vector: Tensor) -> Tensor:
    """A vector given in the parent frame, in the frame `quat`."""
    axis = quat[..., 1:]
    twice = 2 * _cross(axis, vector)
    return vector - quat[..., :1] * twice + _cross(axis, twice)


def inverse(quat: Tensor) -> Tensor:
    return torch.cat([quat[..., :1], -quat[..., 1:]], -1)


def multiply(a: Tensor, b: Tensor) -> Tensor:
    aw, av, bw, bv = a[..., :1], a[..., 1:], b[..., :1], b[..., 1:]
    return torch.cat([aw * bw - (av * bv).sum(-1, keepdim=True), aw * bv + bw * av + _cross(av, bv)], -1)


def down(quat: Tensor) -> Tensor:
    """The world's -z axis in the frame `quat`."""
    w, x, y, z = quat.unbind(-1)
    return 2 * torch.stack([w * y - x * z, -(w * x + y * z), x * x + y * y - 0.5], -1)


def yaw(quat: Tensor) -> Tensor:
    w, x, y, z = quat.unbind(-1)
    return torch.atan2(w * z + x * y, 0.5 - y * y - z * z)


def from_yaw(angle: Tensor) -> Tensor:
    zero = torch.zeros_like(angle)
    return torch.stack([(angle / 2).cos(), zero, zero, (angle / 2).sin()], -1)


def from_rotation_vector(vector: Tensor) -> Tensor:
    half = vector.norm(dim=-1, keepdim=True) / 2
    return torch.cat([half.cos(), vector * torch.sinc(half / torch.pi) / 2], -1)


def angle_between(a: Tensor, b: Tensor) -> Tensor:
    return 2 * (a * b).sum(-1).abs().clamp(max=1).acos()


def first_columns(quat: Tensor) -> Tensor:
    """The first two columns of the rotation matrix, row by row: six numbers."""
    w, x, y, z = quat.unbind(-1)
    rows = [0.5 - y * y - z * z, x * y - w * z, x * y + w * z, 0.5 - x * x - z * z]
    return 2 * torch.stack([*rows, x * z - w * y, y * z + w * x], -1)


def wrap(angle: Tensor) -> Tensor:
    """The same angle within [-pi, pi)."""
    return (angle + torch.pi) % (2 * torch.pi) - torch.pi
