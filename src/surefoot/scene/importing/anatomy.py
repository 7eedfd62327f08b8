"""Works out a walking robot's feet, standing pose and gains from its model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from os.path import commonprefix
from pathlib import Path

import mujoco
import numpy as np

from surefoot.core.errors import SurefootError
from surefoot.core.selectors import select
from surefoot.scene.importing import loading

STANCE = {True: 0.95, False: 0.72}  # standing leg length over full length, by whether it is a biped
NATURAL_FREQUENCY = 2 * np.pi * 10  # gives a rotor's inertia from its gain, where the file has none


@dataclass
class Anatomy:
    model: mujoco.MjModel
    efforts: dict[str, float]  # by driven joint
    feet: list[int] = field(default_factory=list)  # bodies
    legs: list[list[int]] = field(default_factory=list)  # driven joints, from hip to foot
    qpos: np.ndarray = field(default_factory=lambda: np.zeros(0))
    assumed: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.data = mujoco.MjData(self.model)

    @property
    def biped(self) -> bool:
        return len(self.feet) == 2

    def place(self, qpos: np.ndarray) -> mujoco.MjData:
        self.data.qpos = qpos
        mujoco.mj_kinematics(self.model, self.data)
        return self.data

    def chain(self, body: int) -> list[int]:
        """The driven joints between the root and a body."""
        own = [
            j
            for j in np.flatnonzero(self.model.jnt_bodyid == body).tolist()
            if self.model.joint(j).name in self.efforts
        ]
        return [*(self.chain(self.model.body_parentid[body]) if body else []), *own]

    def bottoms(self) -> np.ndarray:
        """The height of each geom's lowest point, in the pose last placed."""
        model, data = self.model, self.data
        up = data.geom_xmat.reshape(-1, 3, 3)[:, 2]
        depth = (abs(up) * model.geom_aabb[:, 3:]).sum(1) - (up * model.geom_aabb[:, :3]).sum(1)
        for geom in range(model.ngeom):
            if int(model.geom_type[geom]) in (mujoco.mjtGeom.mjGEOM_SPHERE, mujoco.mjtGeom.mjGEOM_CAPSULE):
                capsule = model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_CAPSULE
                depth[geom] = model.geom_size[geom, 0] + capsule * abs(up[geom, 2]) * model.geom_size[geom, 1]
            elif (mesh := model.geom_dataid[geom]) >= 0:
                start = model.mesh_vertadr[mesh]
                depth[geom] = -(model.mesh_vert[start : start + model.mesh_vertnum[mesh]] @ up[geom]).min()
        return np.asarray(data.geom_xpos[:, 2] - depth)

    def sole(self, foot: int) -> np.ndarray:
        """The middle of a foot's lowest geoms, in the world."""
        bottoms = np.where(self.model.geom_bodyid == foot, self.bottoms(), np.inf)
        return np.asarray(self.data.geom_xpos[bottoms < bottoms.min() + 0.005].mean(0))

    def gains(self, name: str) -> tuple[float, float, float]:
        """Stiffness, damping and armature. Legs are sized by the robot's weight times its height."""
        model, joint = self.model, self.model.joint(name)
        moment = model.body_mass.sum() * 9.81 * self.qpos[2]
        leg = next((leg for leg in self.legs if joint.id in leg), None)
        if leg is None:
            stiffness = min(0.6 * self.efforts[name], 0.15 * moment)
        elif not self.biped:
            stiffness = moment * (0.85 if joint.id == leg[-1] else 0.65)
        else:
            knee, sideways = self._knee(leg), abs(self.place(self.qpos).xaxis[joint.id, 0]) > 0.7
            after = leg.index(joint.id) - leg.index(knee)
            stiffness = moment * (0.115 if after > 0 else 0.4 if after == 0 or sideways else 0.165)
        damping = stiffness / (15.7 if self.biped else 30) - model.dof_damping[joint.dofadr[0]]
        armature = model.dof_armature[joint.dofadr[0]] or stiffness / NATURAL_FREQUENCY**2
        return stiffness, max(damping, 0), armature

    def _knee(self, leg: list[int]) -> int:
        pitch = [j for j in leg if abs(self.data.xaxis[j, 1]) > 0.7]
        return pitch[1] if len(pitch) > 1 else leg[len(leg) // 2]


def examine(path: Path, feet: str | None, effort: float | None) -> Anatomy:
    original = loading.open_model(path).compile()
    spec = loading.load(path)
    robot = Anatomy(spec.compile(), {})
    if not robot.model.ngeom:
        raise SurefootError(
            f"nothing in {path} collides; if its contact pairs are in a scene file, pass that file"
        )
    _find_motors(robot, original, effort)
    model = robot.model
    rest = model.qpos0.copy()
    rest[:7] = 0, 0, 0, 1, 0, 0, 0
    for joint in np.flatnonzero(model.jnt_limited):
        if model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_BALL:
            rest[model.jnt_qposadr[joint]] = np.clip(rest[model.jnt_qposadr[joint]], *model.jnt_range[joint])
    _find_feet(robot, rest, feet)
    _find_pose(robot, original, rest)
    robot.place(robot.qpos)
    robot.qpos[2] -= robot.bottoms().min()
    return robot


def _find_motors(robot: Anatomy, original: mujoco.MjModel, effort: float | None) -> None:
    kinds = mujoco.mjtJoint
    joints = [
        j for j in range(original.njnt) if int(original.jnt_type[j]) in (kinds.mjJNT_HINGE, kinds.mjJNT_SLIDE)
    ]
    actuators = {
        original.actuator_trnid[a, 0]: a for a in range(original.nu) if original.actuator_trntype[a] == 0
    }
    for joint in (j for j in joints if j in actuators or not actuators):
        name, limits = original.joint(joint).name, []
        if not name:
            raise SurefootError("a driven joint has no name; name every joint in the file")
        if mujoco.mj_name2id(robot.model, mujoco.mjtObj.mjOBJ_JOINT, name) < 0:
            continue  # scenery
        if original.jnt_actfrclimited[joint]:
            limits.append(original.jnt_actfrcrange[joint, 1])
        if joint in actuators:
            motor = original.actuator(actuators[joint])
            if motor.forcelimited[0]:
                limits.append(abs(motor.forcerange[1] * motor.gear[0]))
            if motor.ctrllimited[0] and not motor.biasprm.any():  # a torque motor
                limits.append(abs(motor.ctrlrange[1] * motor.gainprm[0] * motor.gear[0]))
        if not any(limits) and effort is None:
            raise SurefootError(
                f"the file gives no torque limit for {name}; pass one in N m, as in --effort 40"
            )
        robot.efforts[name] = float(min(filter(None, limits), default=effort or 0))
    source = "the file's actuators become" if actuators else "the file has no actuators, so its joints get"
    robot.assumed.append(
        f"motors: {source} {len(robot.efforts)} position servos, with gains from the robot's weight and size"
    )


def _find_feet(robot: Anatomy, rest: np.ndarray, wanted: str | None) -> None:
    model = robot.model
    names = [model.body(b).name for b in range(model.nbody)]
    robot.place(rest)
    bottoms = robot.bottoms()
    if wanted:
        robot.feet = select(wanted.split(","), names, "body", "--feet")
        for foot in {*robot.feet} - {*model.geom_bodyid}:
            raise SurefootError(f"--feet: {names[foot]} has no collider")
    else:  # the lowest body on each chain of joints that reaches the ground
        lowest: dict[int, int] = {}
        for geom in np.argsort(bottoms):
            chain = robot.chain(model.geom_bodyid[geom])
            if len(chain) >= 2 and bottoms[geom] < 0.9 * bottoms.min():
                lowest.setdefault(chain[0], int(model.geom_bodyid[geom]))
        robot.feet = sorted(lowest.values())
    if len(robot.feet) < 2 or len(robot.feet) % 2:
        found = ", ".join(names[foot] for foot in robot.feet) or "none"
        raise SurefootError(
            f"a walking robot needs feet in pairs, and these were found: {found}; name them with --feet A,B"
        )
    chains = [robot.chain(foot) for foot in robot.feet]
    shared = len(commonprefix(chains))  # such as a waist above both legs
    robot.legs = [chain[shared:] for chain in chains]
    robot.assumed.append(
        f"root: {names[1]}, facing +x; feet: {', '.join(names[foot] for foot in robot.feet)}"
    )


def _find_pose(robot: Anatomy, original: mujoco.MjModel, rest: np.ndarray) -> None:
    model = robot.model
    robot.qpos = rest.copy()
    for name in robot.efforts if original.nkey else ():
        robot.qpos[model.joint(name).qposadr] = original.key_qpos[0, original.joint(name).qposadr]
    robot.place(robot.qpos)
    bottoms = robot.bottoms()
    stands = all(bottoms[model.geom_bodyid == foot].min() < 0.9 * bottoms.min() for foot in robot.feet)
    kept = keyframe = bool(original.nkey) and stands
    if not keyframe:
        robot.qpos = rest.copy()
    for foot, leg in zip(robot.feet, robot.legs, strict=True):
        data = robot.place(rest)
        pitch = [j for j in leg if abs(data.xaxis[j, 1]) > 0.7]
        if len(pitch) < 2:
            continue
        rotation, sole = data.xmat[foot].reshape(3, 3).copy(), robot.sole(foot)
        local = rotation.T @ (sole - data.xpos[foot])
        points = np.vstack([data.xanchor[pitch], sole])
        full = np.linalg.norm(np.diff(points, axis=0)[:, ::2], axis=1)[:2].sum()
        end = pitch[2] if robot.biped and len(pitch) > 2 else None  # an ankle keeps the foot level

        def reach(
            qpos: np.ndarray,
            foot: int = foot,
            hip: int = pitch[0],
            end: int | None = end,
            local: np.ndarray = local,
            level: np.ndarray = rotation[2],
        ) -> np.ndarray:
            data = robot.place(qpos)
            frame = data.xmat[foot].reshape(3, 3)
            tip = data.xanchor[end] if end else data.xpos[foot] + frame @ local
            return np.array([*(tip - data.xanchor[hip])[::2], 0.3 * (frame @ level)[0] if end else 0])

        if keyframe and np.linalg.norm(reach(robot.qpos)[:2]) < 0.995 * full:
            continue
        kept = False
        _bend(robot, pitch[:3] if end else pitch[:2], reach, np.array([0, -STANCE[robot.biped] * full, 0]))
    source = "the file's first keyframe" if kept else "knees bent, with each foot under its hip"
    robot.assumed.append(f"standing pose: {source}")


def _bend(
    robot: Anatomy, joints: list[int], reach: Callable[[np.ndarray], np.ndarray], target: np.ndarray
) -> None:
    """Gauss-Newton within the joint limits, from a knee bent towards the middle of its range."""
    model, qpos = robot.model, robot.qpos
    address = model.jnt_qposadr[joints]
    low, high = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-np.pi, np.pi]).T
    natural = (1 if robot.biped else -1) * np.sign(robot.data.xaxis[joints[1], 1])
    qpos[address[1]] = np.clip(
        (np.sign(low[1] + high[1]) or natural) * (0.7 if robot.biped else 1.5), low[1], high[1]
    )
    for _ in range(50):
        now = reach(qpos)
        slopes = [(reach(qpos + 1e-5 * np.eye(len(qpos))[a]) - now) / 1e-5 for a in address]
        step = np.linalg.lstsq(np.transpose(slopes), target - now)[0]
        qpos[address] = np.clip(qpos[address] + step.clip(-0.2, 0.2), low, high)
