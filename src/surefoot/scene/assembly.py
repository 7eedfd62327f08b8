"""A scene spec -> one MJCF text."""

from pathlib import Path

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError, first_line, unknown
from surefoot.core.selectors import spread
from surefoot.scene import builtin, terrain
from surefoot.scene.description import Source
from surefoot.scene.importing import loading
from surefoot.scene.model import GROUND
from surefoot.scene.motion import library
from surefoot.scene.spec import PhysicsSpec, RobotSpec, SceneSpec

# Contacts take the larger friction of their two geoms, so the robot's own value decides.
GROUND_FRICTION = (0.01, 0.0001, 0.0001)


def assemble(scene: SceneSpec) -> Source:
    """Put the robot, its motors and its surroundings into one MJCF text."""
    spec = _robot(scene.robot)
    tables = terrain.tables(scene.terrain) if scene.terrain else {}
    try:
        _set_options(spec.option, scene.physics)
        _add_sites(spec, scene.robot)
        _add_motors(spec, scene.robot)
        _add_surroundings(spec, scene)
        _add_default_pose(spec, scene.robot)
        if scene.robot.model not in builtin.names():
            _exclude_resting_contacts(spec)
        model = spec.compile()
    except ValueError as error:
        raise SurefootError(f"the scene does not compile: {first_line(error)}") from None
    if scene.motion:
        tables |= library.tables(scene, model)
    return Source(spec.to_xml(), tables=tables)


def _robot(robot: RobotSpec) -> mujoco.MjSpec:
    if robot.model in builtin.names():
        spec = builtin.build(robot.model)
        if robot.height is None:
            spec.delete(spec.joints[0])
        return spec
    if not Path(robot.model).suffix:
        raise unknown("robot model", robot.model, builtin.names(), "task.robot.model")
    return loading.load(Path(robot.model).expanduser(), fixed_base=robot.height is None)


def _add_sites(spec: mujoco.MjSpec, robot: RobotSpec) -> None:
    for name, site in robot.sites.items():
        if not spec.body(site.body):
            raise unknown("body", site.body, [b.name for b in spec.bodies], f"task.robot.sites.{name}")
        spec.body(site.body).add_site(name=name, pos=site.pos, group=5)


def _exclude_resting_contacts(spec: mujoco.MjSpec) -> None:
    """Links whose shapes overlap in the default pose would push on each other for ever."""
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_fwdPosition(model, data)
    for pair in sorted({tuple(bodies) for bodies in model.geom_bodyid[data.contact.geom]}):
        if (model.body_rootid[list(pair)] == 1).all():
            spec.add_exclude(bodyname1=model.body(pair[0]).name, bodyname2=model.body(pair[1]).name)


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
    option.noslip_iterations, option.density, option.viscosity, option.wind = 0, 0, 0, [0, 0, 0]
    option.enableflags = 0
    option.disableflags = mujoco.mjtDisableBit.mjDSBL_MULTICCD


def _single_dof_joints(spec: mujoco.MjSpec) -> list[str]:
    kinds = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)
    return [joint.name for joint in spec.joints if joint.type in kinds]


def _add_motors(spec: mujoco.MjSpec, robot: RobotSpec) -> None:
    for name, motor in robot.motor_per_joint(_single_dof_joints(spec)).items():
        joint = spec.joint(name)
        joint.armature, joint.frictionloss = motor.armature, motor.friction
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        if motor.control == "position":
            actuator.set_to_position(kp=motor.stiffness, kv=motor.damping)
        elif motor.control == "velocity":
            actuator.set_to_velocity(kv=motor.damping)
        else:
            actuator.set_to_motor()
        actuator.gear[0], actuator.dyntype = 1, mujoco.mjtDyn.mjDYN_NONE
        actuator.ctrllimited, actuator.forcelimited = (
            mujoco.mjtLimited.mjLIMITED_FALSE,
            mujoco.mjtLimited.mjLIMITED_TRUE,
        )
        actuator.forcerange = [-motor.effort, motor.effort]


def _add_surroundings(spec: mujoco.MjSpec, scene: SceneSpec) -> None:
    kinds, world = mujoco.mjtGeom, spec.worldbody
    # Stated in full, so that no <default> of an imported file reaches these.
    contact = {
        "contype": 2**31 - 1,
        "conaffinity": 2**31 - 1,
        "condim": 3,
        "priority": 0,
        "margin": 0,
        "group": 0,
    }
    world.add_geom(name=GROUND, type=kinds.mjGEOM_PLANE, size=[0, 0, 1], friction=GROUND_FRICTION, **contact)
    for name, box in scene.boxes.items():
        place = {"pos": box.pos, "quat": [np.cos(box.yaw / 2), 0, 0, np.sin(box.yaw / 2)]}
        shape = {
            "name": name,
            "type": kinds.mjGEOM_BOX,
            "size": box.half,
            "rgba": [0.75, 0.5, 0.35, 1],
            **contact,
        }
        if box.mass is None:
            world.add_geom(friction=GROUND_FRICTION, **shape, **place)
            continue
        squares = np.square(box.half)
        inertia = box.mass / 3 * (squares.sum() - squares)
        body = world.add_body(
            name=name, mass=box.mass, ipos=[0, 0, 0], inertia=inertia, explicitinertial=True, **place
        )
        body.add_freejoint()
        body.add_geom(friction=[0.5, *GROUND_FRICTION[1:]], **shape)


def _add_default_pose(spec: mujoco.MjSpec, robot: RobotSpec) -> None:
    model = spec.compile()
    qpos = model.qpos0.copy()
    if robot.height is not None:
        qpos[:7] = 0, 0, robot.height, 1, 0, 0, 0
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
