"""A scene spec -> MJCF text, and MJCF text -> its description."""

from collections.abc import Sequence

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError, first_line, unknown
from surefoot.core.selectors import select, spread
from surefoot.scene import builtin
from surefoot.scene.description import Scene, Source
from surefoot.scene.spec import Motor, PhysicsSpec, RobotSpec, SceneSpec

GROUND = "ground"
# Contacts take the larger friction of their two geoms, so the robot's own value decides.
GROUND_FRICTION = (0.01, 0.0001, 0.0001)
FRAME_SENSORS = ("FRAMEPOS", "FRAMEQUAT", "FRAMELINVEL", "FRAMEANGVEL")
_NET_FORCE = [1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), 3, 1]  # data, reduce, slots


def assemble(scene: SceneSpec) -> Source:
    """Put the robot, its motors and its surroundings into one MJCF text."""
    if scene.robot.model not in builtin.names():
        raise unknown("robot model", scene.robot.model, builtin.names(), "task.robot.model")
    spec = builtin.build(scene.robot.model)
    _set_options(spec.option, scene.physics)
    _add_motors(spec, scene.robot)
    _add_ground(spec, scene)
    _add_default_pose(spec, scene.robot)
    return Source(spec.to_xml())


def parse(source: Source) -> mujoco.MjSpec:
    try:
        return mujoco.MjSpec.from_string(source.xml, assets=source.assets)
    except ValueError as error:
        raise SurefootError(f"the scene is not valid MJCF: {first_line(error)}") from None


def physics_spec(
    scene: Scene, frames: Sequence[int] = (), contacts: Sequence[int] = ()
) -> mujoco.MjSpec:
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
    motors = _motor_per_joint(names, robot)
    return Scene(
        source=source,
        joints=names,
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
            "stiffness": model.actuator_gainprm[:, 0].copy(),
            "damping": -model.actuator_biasprm[:, 2],
            "effort_limit": model.actuator_forcerange[:, 1].copy(),
            "gravity": model.opt.gravity.copy(),
            "default_joint_pos": data.qpos[addresses],
            "joint_range": model.jnt_range[joints],
            "speed_limit": np.array([motors[name].speed for name in names]),
        },
    )


def _set_options(option: mujoco.MjOption, physics: PhysicsSpec) -> None:
    """Set every option that shapes the motion, so that no engine default decides it."""
    option.timestep = physics.timestep
    option.gravity = [0, 0, -9.81]
    option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    option.solver = mujoco.mjtSolver.mjSOL_NEWTON
    option.iterations, option.ls_iterations = physics.iterations, physics.ls_iterations
    option.tolerance, option.ls_tolerance = 1e-8, 0.01
    option.cone = getattr(mujoco.mjtCone, f"mjCONE_{physics.cone.upper()}")
    option.impratio = physics.impratio
    option.noslip_iterations = 0
    option.enableflags = 0
    option.disableflags = mujoco.mjtDisableBit.mjDSBL_MULTICCD


def _motor_per_joint(joints: list[str], robot: RobotSpec) -> dict[str, Motor]:
    """Motors by joint name, in model order; a later motor entry wins."""
    chosen = {
        index: motor
        for label, motor in robot.motors.items()
        for index in select(motor.joints, joints, "joint", f"task.robot.motors.{label}.joints")
    }
    return {joints[index]: chosen[index] for index in sorted(chosen)}


def _single_dof_joints(spec: mujoco.MjSpec) -> list[str]:
    kinds = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)
    return [joint.name for joint in spec.joints if joint.type in kinds]


def _add_motors(spec: mujoco.MjSpec, robot: RobotSpec) -> None:
    for name, motor in _motor_per_joint(_single_dof_joints(spec), robot).items():
        joint = spec.joint(name)
        joint.armature, joint.frictionloss = motor.armature, motor.friction
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=motor.stiffness, kv=motor.damping)
        actuator.forcerange = [-motor.effort, motor.effort]


def _add_ground(spec: mujoco.MjSpec, scene: SceneSpec) -> None:
    kinds = mujoco.mjtGeom
    world = spec.worldbody
    world.add_geom(name=GROUND, type=kinds.mjGEOM_PLANE, size=[0, 0, 1], friction=GROUND_FRICTION)
    for name, box in scene.boxes.items():
        world.add_geom(
            name=name,
            type=kinds.mjGEOM_BOX,
            pos=box.pos,
            size=box.half,
            quat=[np.cos(box.yaw / 2), 0, 0, np.sin(box.yaw / 2)],
            friction=GROUND_FRICTION,
            rgba=[0.75, 0.5, 0.35, 1],
        )


def _add_default_pose(spec: mujoco.MjSpec, robot: RobotSpec) -> None:
    model = spec.compile()
    qpos = model.qpos0.copy()
    qpos[2] = robot.height
    names = _single_dof_joints(spec)
    for name, angle in zip(names, spread(robot.pose, names, 0, "joint", "task.robot.pose"), strict=True):
        joint = model.joint(name)
        if joint.limited[0] and not joint.range[0] <= angle <= joint.range[1]:
            raise SurefootError(
                f"task.robot.pose: {name} = {angle:g} is outside its range "
                f"[{joint.range[0]:g}, {joint.range[1]:g}] (angles are in radians)"
            )
        qpos[joint.qposadr] = angle
    spec.add_key(name="default", qpos=qpos)
    spec.compile()
