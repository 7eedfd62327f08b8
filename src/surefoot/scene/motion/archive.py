"""The array formats: NPZ files of several frameworks, and the clip inside a tracking ONNX."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np

from surefoot.core import extras
from surefoot.core.errors import SurefootError, first_line
from surefoot.scene.motion.clip import Skeleton

Arrays = dict[str, np.ndarray]
FIT = 0.04  # metres between stored bodies and forward kinematics; G1 revisions differ by 0.02
_KEYS = ("fps", "joint_pos", "body_pos_w", "body_quat_w", "joint_names", "body_names")
_AMP = {
    "dof_positions": "joint_pos",
    "body_positions": "body_pos_w",
    "body_rotations": "body_quat_w",
    "dof_names": "joint_names",
}


def read_npz(data: bytes, limit_mb: float) -> Arrays:
    try:
        if sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limit_mb * 1e6:
            raise SurefootError(f"it unpacks to more than the limit of {limit_mb:g} MB")
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            return {_AMP.get(key, key): archive[key] for key in archive if _AMP.get(key, key) in _KEYS}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        if "allow_pickle" in str(error):
            raise SurefootError("it holds pickled objects, which could run code; save plain arrays") from None
        raise SurefootError(f"it is truncated, or is not an NPZ file ({first_line(error)})") from None


def read_onnx(data: bytes) -> Arrays:
    """mjlab's export looks each reference output up in a constant table."""
    onnx = extras.load("onnx")
    try:
        model = onnx.load_model_from_string(data)
    except Exception as error:  # protobuf's errors
        raise SurefootError(f"it is not an ONNX model ({first_line(error)})") from None
    constants: dict[str, Any] = {tensor.name: tensor for tensor in model.graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in model.graph.node if n.op_type == "Constant"}
    tables = {n.output[0]: constants.get(n.input[0]) for n in model.graph.node if n.op_type == "Gather"}
    inline = {k: t for k, t in tables.items() if k in _KEYS and t is not None and not t.external_data}
    metadata = {item.key: item.value for item in model.metadata_props}
    return {
        **{key: onnx.numpy_helper.to_array(tensor) for key, tensor in inline.items()},
        **{
            key: np.array(metadata[key].split(","))
            for key in ("joint_names", "body_names")
            if key in metadata
        },
        "fps": np.array(1 / float(metadata.get("control_dt", 0.02))),  # a frame per control step
    }


def to_qpos(arrays: Arrays, skeleton: Skeleton) -> tuple[np.ndarray, str]:
    """Root and joints in the model's order, and a description of how the file ordered them."""
    for key, axes in (("joint_pos", 2), ("body_pos_w", 3), ("body_quat_w", 3)):
        if (
            key not in arrays
            or arrays[key].ndim != axes
            or arrays[key].dtype.kind not in "fi"
            or not arrays[key].size
        ):
            raise SurefootError(
                f"it has no {key} array of {axes} axes, so it is not a motion in a known format"
            )
    joints, pos, quat = (arrays[key].astype(float) for key in ("joint_pos", "body_pos_w", "body_quat_w"))
    if pos.shape[::2] != (len(joints), 3) or quat.shape != (*pos.shape[:2], 4):
        raise SurefootError(
            f"its arrays disagree: {joints.shape} joints, {pos.shape} positions, {quat.shape} rotations"
        )
    names, bodies = (
        [*arrays[key].astype(str).ravel()] if key in arrays else [] for key in ("joint_names", "body_names")
    )
    count = len(names or skeleton.joints)
    if joints.shape[1] not in (count, count + 7):  # the longer form is all of qpos
        raise SurefootError(
            f"it has {joints.shape[1]} joints and the robot has {count}: it is for another robot"
        )
    if bodies and (skeleton.bodies[0] not in bodies or len(bodies) != pos.shape[1]):
        raise SurefootError(
            f"its body_names do not give the root, {skeleton.bodies[0]}: it is for another robot"
        )
    root = bodies.index(skeleton.bodies[0]) if bodies else int(pos.shape[1] > 1 and not pos[:, 0].any())
    orders = {
        label: np.hstack([pos[:, root], quat[:, root], joints[:, -count:][:, order]])
        for label, order in _orders(names, skeleton).items()
    }
    misfits = {label: _misfit(qpos, pos, bodies, skeleton) for label, qpos in orders.items()}
    best = min(misfits, key=lambda label: misfits[label])
    check_values(orders[best], skeleton, "frame", range(len(joints)), limits=False)
    if not misfits[best] <= FIT:
        raise SurefootError(
            f"its bodies are {misfits[best]:.2f} m from where its joints put them, in any known joint order: "
            "it is for another robot, or its quaternions are not wxyz"
        )
    if not names and pos.shape[1] < len(skeleton.bodies) / 3:
        raise SurefootError("it has no joint_names, and too few bodies to settle the joints' order")
    return orders[best], best


def _orders(names: list[str], skeleton: Skeleton) -> dict[str, np.ndarray]:
    if names:
        for joint in (joint for joint in skeleton.joints if joint not in names):
            raise SurefootError(f"it has no {joint}: it is for another robot")
        return {"joints by name": np.array([names.index(joint) for joint in skeleton.joints])}
    model, depth = skeleton.model, [0]
    for parent in model.body_parentid[1:]:
        depth.append(depth[parent] + 1)
    breadth_first = np.argsort([depth[body] for body in model.jnt_bodyid[1:]], kind="stable")
    return {
        "joints depth-first": np.arange(len(breadth_first)),
        "joints breadth-first": breadth_first.argsort(),
    }


def _misfit(qpos: np.ndarray, pos: np.ndarray, names: list[str], skeleton: Skeleton) -> float:
    """Over sampled frames, the largest distance from a stored body to its rebuilt place."""
    worst = []
    for frame in np.linspace(0, len(qpos) - 1, 20).astype(int):
        apart = np.linalg.norm(skeleton.pose(qpos[frame]).xpos[1:, None] - pos[frame], axis=2)
        if names:
            worst.append(max(apart[b, names.index(n)] for b, n in enumerate(skeleton.bodies) if n in names))
        else:  # either side may have bodies that the other lacks
            worst.append(min(apart.min(0).max(), apart.min(1).max()))
    return float(np.max(worst))


def check_values(qpos: np.ndarray, skeleton: Skeleton, unit: str, labels: Any, limits: bool = True) -> None:
    """Name the first row with a NaN, wrong units or a pose that this robot cannot take."""
    model, joints = skeleton.model, qpos[:, 7:]
    low, high = np.where(model.jnt_limited[1:, None], model.jnt_range[1:], [-np.inf, np.inf]).T
    outside = np.maximum(low - joints, joints - high) > 0.5
    height = model.key_qpos[0, 2]
    problems = {
        "a value is NaN or infinite": ~np.isfinite(qpos).all(1),
        "the root's rotation is not a unit quaternion": abs(np.linalg.norm(qpos[:, 3:7], axis=1) - 1) > 0.05,
        "the root is far too high; lengths must be in metres, not centimetres": qpos[:, 2] > 20 * height,
        "joints must be in radians, not degrees": (outside & (abs(joints) > 2 * np.pi)).any(1),
    }
    if limits and outside.any():
        joint = skeleton.joints[np.argwhere(outside)[0, 1]]
        problems[f"{joint} is far outside its range; the clip has another joint order or robot"] = (
            outside.any(1)
        )
    for cause, rows in problems.items():
        if rows.any():
            raise SurefootError(f"{unit} {labels[int(rows.argmax())]}: {cause}")
