"""A scene spec -> one MJCF text."""

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError, unknown
from surefoot.core.selectors import spread
from surefoot.scene import builtin
from surefoot.scene.description import Source
from surefoot.scene.spec import PhysicsSpec, RobotSpec, SceneSpec

GROUND = "ground"
# Contacts take the larger friction of their two geoms, so the robot's own value decides.
GROUND_FRICTION = (0.01, 0.0001, 0.0001)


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
