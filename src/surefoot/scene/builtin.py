"""The built-in robots, from tables of link figures and our own primitive shapes.

The figures in `robots/*.csv` are Unitree Robotics', as published in MuJoCo Menagerie (BSD-3).
Inertias are about the centre of mass, in the link frame: xx yy zz xy xz yz.
"""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import yaml

TABLES = Path(__file__).parent / "robots"
LOOKS_GROUP, COLLIDER_GROUP = 2, 3
LIGHT, DARK = (0.78, 0.8, 0.83, 1), (0.16, 0.17, 0.2, 1)
FOOT_FRICTION = 0.8


def names() -> list[str]:
    return sorted(path.stem for path in TABLES.glob("*.csv"))


def build(name: str) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname = name
    spec.compiler.degree = False
    with (TABLES / f"{name}.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            _add_link(spec, row)
    shapes = yaml.safe_load((TABLES / f"{name}.yaml").read_bytes())
    sides = shapes["sides"]
    for label, body, shape in _placed(spec, shapes["sites"].items(), sides):
        body.add_site(name=label, pos=shape["at"], group=5)
    for label, body, shape in _placed(spec, shapes["colliders"].items(), sides):
        geom = body.add_geom(name=label, group=COLLIDER_GROUP, condim=1, **_geometry(shape))
        geom.friction[0] = FOOT_FRICTION
        if shape.get("foot"):
            geom.condim, geom.priority = 3, 1
    for _, body, shape in _placed(spec, (("", look) for look in shapes["looks"]), sides):
        rgba = DARK if shape.get("dark") else LIGHT
        body.add_geom(group=LOOKS_GROUP, contype=0, conaffinity=0, rgba=rgba, **_geometry(shape))
    return spec


def _add_link(spec: mujoco.MjSpec, row: dict[str, str]) -> None:
    def numbers(column: str) -> np.ndarray:
        return np.array(row[column].split(), float)

    body = (spec.body(row["parent"]) if row["parent"] else spec.worldbody).add_body(
        name=row["link"],
        mass=float(row["mass"]),
        ipos=numbers("com"),
        fullinertia=numbers("inertia"),
        explicitinertial=True,
    )
    if not row["parent"]:
        body.add_freejoint(name="root")
        return
    body.pos = numbers("origin")
    mujoco.mju_euler2Quat(body.quat, numbers("rpy"), "XYZ")
    axis = np.eye(3)["xyz".index(row["axis"])]
    body.add_joint(name=row["joint"], axis=axis, range=numbers("range"))


def _placed(
    spec: mujoco.MjSpec, shapes: Any, sides: dict[str, int]
) -> Iterator[tuple[str, mujoco.MjsBody, dict[str, Any]]]:
    """Each shape with its name and body, once per side where its link has sides."""
    for label, shape in shapes:
        for side, sign in sides.items() if "{s}" in shape["link"] else [("", 1)]:
            points = {
                key: (np.reshape(shape[key], (-1, 3)) * [1, sign, 1]).ravel()
                for key in shape.keys() & {"at", "ends"}
            }
            yield label.format(s=side), spec.body(shape["link"].format(s=side)), shape | points


def _geometry(shape: dict[str, Any]) -> dict[str, Any]:
    kinds = mujoco.mjtGeom
    if "half" in shape:
        return {"type": kinds.mjGEOM_BOX, "pos": shape["at"], "size": shape["half"]}
    size = [shape["radius"], 0, 0]
    if "ends" in shape:
        return {"type": kinds.mjGEOM_CAPSULE, "fromto": shape["ends"], "size": size}
    return {"type": kinds.mjGEOM_SPHERE, "pos": shape["at"], "size": size}
