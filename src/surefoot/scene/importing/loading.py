"""An MJCF or URDF file -> the bare robot: links, joints and colliders, with no outside file."""

import re
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from surefoot.core import files
from surefoot.core.errors import SurefootError, first_line

LIMIT_MB = 20
HULL_VERTICES = 32  # of a mesh collider
_KINDS = mujoco.mjtGeom


def open_model(path: Path, looks: bool = False) -> mujoco.MjSpec:
    """The file as its author meant it. Meshes that only show are kept if `looks` and present."""
    path = path.resolve() if path.is_symlink() else path
    try:
        root = ElementTree.fromstring(files.read_bytes(path, LIMIT_MB))
        if root.tag not in ("mujoco", "robot"):
            raise SurefootError(f"{path} is neither MJCF nor URDF: it starts with <{root.tag}>")
        if root.tag == "robot":
            spec = mujoco.MjSpec.from_string(_prepare_urdf(root, path))
        else:
            spec = mujoco.MjSpec.from_file(str(path))
        spec.modelfiledir = f"{path.resolve().parent}/"
        _drop_unneeded(spec, path, looks)
        spec.compile()
    except (ElementTree.ParseError, ValueError) as error:
        raise SurefootError(f"{path}: {' '.join(str(error).split())[:300] or first_line(error)}") from None
    return spec


def load(path: Path, fixed_base: bool = False) -> mujoco.MjSpec:
    spec = open_model(path)
    model = spec.compile()
    roots = [body for body in spec.worldbody.bodies if body.find_all("joint")]
    if not roots:
        raise SurefootError(f"{path} has no body with a joint")
    root = max(roots, key=lambda body: len(body.find_all("joint")))
    for item in [*spec.actuators, *spec.sensors, *spec.keys, *spec.pairs, *spec.lights, *spec.cameras]:
        spec.delete(item)
    for body, index in [(body, body.id) for body in spec.bodies[1:]]:
        # Written out, since engines infer different inertias from shapes.
        body.explicitinertial, body.fullinertia = True, [np.nan] * 6
        body.mass, body.inertia = model.body_mass[index], model.body_inertia[index]
        body.ipos, body.iquat = model.body_ipos[index], model.body_iquat[index]
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    spec.compiler.inertiafromgeom, spec.compiler.settotalmass = (
        mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE,
        -1,
    )
    _embed_hulls(spec, model)
    _collide_by_shape(spec, model)
    scenery = [
        *spec.worldbody.geoms,
        *spec.worldbody.sites,
        *(b for b in spec.worldbody.bodies if b is not root),
    ]
    for item in [*scenery, *spec.hfields]:
        spec.delete(item)
    free = [joint for joint in root.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    if fixed_base and free:
        spec.delete(free[0])
    elif not fixed_base and not free:
        if root.joints:
            raise SurefootError(
                f"{path}: {root.name} is jointed to the world; leave out robot.height for a fixed base"
            )
        root.add_freejoint()
    _name_everything(spec)
    for joint in spec.joints:
        joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE  # the motor's effort is the limit
    return spec


def _prepare_urdf(robot: ElementTree.Element, path: Path) -> str:
    """Find each mesh, and keep the root link, which MuJoCo would otherwise weld into the world."""
    for element in robot.findall("mujoco"):
        robot.remove(element)
    ElementTree.SubElement(
        ElementTree.SubElement(robot, "mujoco"), "compiler",
        fusestatic="false", discardvisual="false", strippath="false", balanceinertia="true",
    )  # fmt: skip
    for link in robot.findall("link"):
        for part in [*link.findall("visual"), *link.findall("collision")]:
            for material in part.findall("material"):
                part.remove(material)
            for mesh in part.findall("geometry/mesh"):
                name = re.sub(r"^\w+://", "", mesh.get("filename", ""))
                pieces = Path(name).parts
                places = [
                    folder.joinpath(*pieces[skip:])
                    for skip in range(len(pieces))
                    for folder in path.resolve().parents[:3]
                ]
                found = next(
                    (p for p in places if p.is_file() and p.suffix.lower() in (".stl", ".obj")), None
                )
                mesh.set("filename", str(found or name))
                if not found and part.tag == "visual":
                    link.remove(part)
                elif not found:
                    raise SurefootError(f"{path}: the collision mesh {name} is missing, or is not STL or OBJ")
    return ElementTree.tostring(robot, encoding="unicode")


def _drop_unneeded(spec: mujoco.MjSpec, path: Path, looks: bool) -> None:
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    meshes = {mesh.name or Path(mesh.file).stem: mesh for mesh in spec.meshes}
    for geom in spec.geoms:
        colour = spec.material(geom.material)
        geom.rgba, geom.material = colour.rgba if colour else geom.rgba, ""
        if geom.meshname in meshes and not (geom.contype or geom.conaffinity or geom.name in paired):
            present = (path.parent / spec.meshdir / meshes[geom.meshname].file).is_file()
            weighs = not geom.parent.explicitinertial and geom.density and geom.mass != 0
            if not (present and (looks or weighs)):
                spec.delete(geom)
    used = {geom.meshname for geom in spec.geoms}
    for item in [
        *(mesh for name, mesh in meshes.items() if name not in used),
        *spec.materials,
        *spec.textures,
    ]:
        spec.delete(item)
    for site in spec.sites:
        site.material = ""
    for mesh in spec.meshes if not looks else ():
        mesh.maxhullvert = HULL_VERTICES


def _embed_hulls(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Replace each mesh by the corners of its convex hull, which is all that collides."""
    hulls = {}
    for geom in (geom for geom in spec.geoms if geom.meshname):
        mesh, name = model.geom_dataid[geom.id], geom.meshname
        geom.pos, geom.quat = model.geom_pos[geom.id], model.geom_quat[geom.id]
        geom.alt.type, geom.meshname = mujoco.mjtOrientation.mjORIENTATION_QUAT, ""
        if geom.type != _KINDS.mjGEOM_MESH:  # a primitive that was fitted to the mesh
            geom.size = model.geom_size[geom.id]
        elif (graph := model.mesh_graphadr[mesh]) >= 0:
            count, geom.meshname = model.mesh_graph[graph], name
            corners = model.mesh_graph[graph + 2 + count : graph + 2 + 2 * count]
            hulls[name] = model.mesh_vert[model.mesh_vertadr[mesh] + corners]
    for item in [*(g for g in spec.geoms if g.type == _KINDS.mjGEOM_MESH and not g.meshname), *spec.meshes]:
        spec.delete(item)
    for name, vertices in hulls.items():
        spec.add_mesh(name=name, uservert=vertices.ravel()).scale = [1, 1, 1]
    spec.meshdir = spec.texturedir = ""


def _collide_by_shape(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """A geom that collided only through pairs now collides with anything; the rest only show."""
    pairs = list(zip([*model.pair_geom1, *model.pair_geom2], [*range(model.npair)] * 2, strict=True))
    for index, pair in pairs:
        geom = spec.geom(model.geom(index).name)
        if not (model.geom_contype[index] or model.geom_conaffinity[index]):
            geom.contype = geom.conaffinity = 1
            if model.pair_dim[pair] > 1:
                geom.condim, geom.friction[0] = 3, model.pair_friction[pair, 0]
    for geom in spec.geoms:
        if not (geom.contype or geom.conaffinity):
            spec.delete(geom)


def _name_everything(spec: mujoco.MjSpec) -> None:
    """Terms select by name, and bodies and sites share one list of names."""
    for kind, items in (
        ("body", spec.bodies),
        ("joint", spec.joints),
        ("geom", spec.geoms),
        ("site", spec.sites),
    ):
        for index, item in enumerate(items):
            item.name = item.name or f"{kind}_{index}"
    for site in spec.sites:
        if spec.body(site.name):
            site.name += "_site"
