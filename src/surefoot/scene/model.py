"""An assembled scene -> the model that engines step, and its description."""

from collections.abc import Sequence

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError, first_line
from surefoot.scene.description import Scene, Source
from surefoot.scene.spec import RobotSpec

GROUND = "ground"
FRAME_SENSORS = ("FRAMEPOS", "FRAMEQUAT", "FRAMELINVEL", "FRAMEANGVEL")
_NET_FORCE = [1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), 3, 1]  # data, reduce, slots


def parse(source: Source) -> mujoco.MjSpec:
    try:
        spec = mujoco.MjSpec.from_string(source.xml)
    except ValueError as error:
        raise SurefootError(f"the scene is not valid MJCF: {first_line(error)}") from None
    if "terrain.height" in source.tables:
        height, cell = source.tables["terrain.height"], float(source.tables["terrain.cell"])
        (rows, columns), low = height.shape, float(height.min())
        size = [(columns - 1) * cell / 2, (rows - 1) * cell / 2, max(float(height.max()) - low, 1e-6), 0.5]
        spec.add_hfield(name=GROUND, nrow=rows, ncol=columns, size=size, userdata=height.ravel().tolist())
        ground = spec.geom(GROUND)
        ground.type, ground.hfieldname, ground.pos = mujoco.mjtGeom.mjGEOM_HFIELD, GROUND, [0, 0, low]
    return spec


def physics_spec(scene: Scene, frames: Sequence[int] = (), contacts: Sequence[int] = ()) -> mujoco.MjSpec:
    """The scene without its looks, sensing 13 numbers per frame, then 3 per contact body."""
    spec = parse(scene.source)
    for geom in spec.geoms:
        if not (geom.contype or geom.conaffinity):
            spec.delete(geom)
    kinds = mujoco.mjtObj
    for frame in frames:
        for sensor in FRAME_SENSORS:
            spec.add_sensor(
                name=f"{sensor}_{frame}",
                type=getattr(mujoco.mjtSensor, f"mjSENS_{sensor}"),
                objtype=kinds.mjOBJ_XBODY if frame < len(scene.bodies) else kinds.mjOBJ_SITE,
                objname=scene.frames[frame],
            )
    for body in contacts:
        # The sensor gives the force on its second object.
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            reftype=kinds.mjOBJ_BODY,
            refname=scene.bodies[body],
            intprm=_NET_FORCE,
        )
    return spec


def describe(source: Source, robot: RobotSpec) -> Scene:
    model = parse(source).compile()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_kinematics(model, data)
    joints = model.actuator_trnid[:, 0]
    names = [model.joint(j).name for j in joints]
    dofs, addresses = model.jnt_dofadr[joints], model.jnt_qposadr[joints]
    bodies = [model.body(b).name for b in range(1, model.nbody)]
    geoms = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    free = np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_FREE)
    motors = robot.motor_per_joint(names)
    return Scene(
        source=source,
        joints=names,
        controls=[motors[name].control for name in names],
        joint_qpos=addresses.tolist(),
        joint_dof=dofs.tolist(),
        joint_axis_w=data.xaxis[joints],
        joint_pos_w=data.xanchor[joints],
        bodies=bodies,
        frames=bodies + [model.site(s).name for s in range(model.nsite)],
        frame_body=[*range(len(bodies)), *(model.site_bodyid - 1).tolist()],
        frame_pos_w=np.concatenate([data.xpos[1:], data.site_xpos]),
        geoms=[model.geom(g).name for g in geoms],
        geom_body=(model.geom_bodyid[geoms] - 1).tolist(),
        free_bodies={
            bodies[model.jnt_bodyid[j] - 1]: (int(model.jnt_qposadr[j]), int(model.jnt_dofadr[j]))
            for j in free
        },
        groups={"joints": ".*", "root": bodies[0], **robot.groups},
        qpos=data.qpos.copy(),
        nv=model.nv,
        nominal={
            "friction": model.geom_friction[geoms, 0],
            "mass": model.body_mass[1:].copy(),
            "com": model.body_ipos[1:].copy(),
            "armature": model.dof_armature[dofs],
            "joint_friction": model.dof_frictionloss[dofs],
            "stiffness": -model.actuator_biasprm[:, 1],
            "damping": -model.actuator_biasprm[:, 2],
            "effort_limit": model.actuator_forcerange[:, 1].copy(),
            "gravity": model.opt.gravity.copy(),
            "default_joint_pos": data.qpos[addresses],
            "joint_range": np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-1e3, 1e3]),
            "speed_limit": np.array([motors[name].speed for name in names]),
        },
    )
