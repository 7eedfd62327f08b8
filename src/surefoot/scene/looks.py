"""How a scene is shown. Nothing here reaches the physics."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np

from surefoot.core import extras
from surefoot.core.errors import SurefootError
from surefoot.scene import builtin
from surefoot.scene.description import Source
from surefoot.scene.importing import loading
from surefoot.scene.model import GROUND, parse

SHOWN = builtin.LOOKS_GROUP  # every geom that is drawn is in this group


def dressed(source: Source, robot_model: str) -> mujoco.MjModel:
    """The scene with light, a tiled floor, and the best looks at hand for its robot."""
    spec = parse(source)
    with suppress(SurefootError):  # the robot's file may have moved since
        if path := _original(robot_model):
            _borrow_looks(spec, loading.open_model(path, looks=True).compile())
    for body in spec.bodies:
        looks = [geom for geom in body.geoms if not (geom.contype or geom.conaffinity)]
        for geom in body.geoms:
            geom.group = (
                SHOWN if not looks or not (geom.contype or geom.conaffinity) else builtin.COLLIDER_GROUP
            )
    kinds, patterns = mujoco.mjtTexture, mujoco.mjtBuiltin
    size = {"width": 256, "height": 256}
    spec.add_texture(
        type=kinds.mjTEXTURE_SKYBOX,
        name="surefoot_sky",
        builtin=patterns.mjBUILTIN_GRADIENT,
        rgb1=[0.5, 0.65, 0.85],
        rgb2=[0.95, 0.96, 1],
        **size,
    )
    spec.add_texture(
        type=kinds.mjTEXTURE_2D,
        name="surefoot_tiles",
        builtin=patterns.mjBUILTIN_CHECKER,
        rgb1=[0.42, 0.5, 0.58],
        rgb2=[0.48, 0.56, 0.64],
        **size,
    )
    spec.add_material(name="surefoot_tiles", texrepeat=[2, 2], texuniform=True, specular=0).textures[
        mujoco.mjtTextureRole.mjTEXROLE_RGB
    ] = "surefoot_tiles"
    spec.geom(GROUND).material, spec.geom(GROUND).rgba = "surefoot_tiles", [0.5, 0.5, 0.5, 1]
    sun = spec.body(spec.bodies[1].name).add_light(
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACK, pos=[1, -1.5, 3], dir=[-1, 1.5, -3], diffuse=[0.45] * 3
    )
    sun.type = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.35] * 3, [0.4] * 3
    spec.stat.extent = 2
    return spec.compile()


def _original(robot_model: str) -> Path | None:
    """The user's own file, or Menagerie's if its package has it already. Nothing is downloaded."""
    if robot_model not in builtin.names():
        return Path(robot_model).expanduser()
    if not find_spec("mujoco_menagerie"):
        return None
    menagerie = extras.load("mujoco_menagerie")
    robot, cache = menagerie.get(f"unitree_{robot_model}"), menagerie.Cache()
    return Path(cache.root / robot.name if cache.root else cache.model_path(robot)) / f"{robot_model}.xml"


def _borrow_looks(spec: mujoco.MjSpec, donor: mujoco.MjModel) -> None:
    """Dress each body in the meshes that the donor shows on a body of the same name."""
    shown = (donor.geom_type == mujoco.mjtGeom.mjGEOM_MESH) & (
        donor.geom_contype + donor.geom_conaffinity == 0
    )
    for owner in range(1, donor.nbody):
        body, geoms = spec.body(donor.body(owner).name), np.flatnonzero(shown & (donor.geom_bodyid == owner))
        if not (body and len(geoms)):
            continue
        for geom in body.geoms:
            if not (geom.contype or geom.conaffinity):
                spec.delete(geom)
        for index in geoms.tolist():
            vertices, faces = mesh(donor, index)
            name, shell = f"surefoot_look_{index}", mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            spec.add_mesh(
                name=name, uservert=vertices.ravel(), userface=faces.ravel(), inertia=shell, scale=[1, 1, 1]
            )
            place = {
                "pos": donor.geom_pos[index],
                "quat": donor.geom_quat[index],
                "rgba": donor.geom_rgba[index],
            }
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, contype=0, conaffinity=0, **place)


def mesh(model: mujoco.MjModel, geom: int) -> tuple[np.ndarray, np.ndarray]:
    """A mesh geom's vertices and faces, in the geom's frame."""
    data = model.mesh(model.geom_dataid[geom])
    return (
        model.mesh_vert[data.vertadr[0] : data.vertadr[0] + data.vertnum[0]],
        model.mesh_face[data.faceadr[0] : data.faceadr[0] + data.facenum[0]],
    )
