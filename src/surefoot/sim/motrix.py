"""MotrixSim on the CPU. Each difference from MuJoCo is undone here; see docs/engines.md."""

from typing import Any
from xml.etree import ElementTree

import motrixsim as mx
import mujoco
import numpy as np
import torch
from motrixsim import query
from torch import Tensor

from surefoot.core import machine, quat
from surefoot.core.errors import SurefootError
from surefoot.scene.description import Scene
from surefoot.scene.model import physics_spec
from surefoot.sim.protocol import Backend, Request
from surefoot.sim.settings import SimSettings

_POOLS: list[int] = []  # the size of the thread pool, once it is started
_TO_XYZW, _TO_WXYZ = [1, 2, 3, 0], [3, 0, 1, 2]
_JOINT_SETTERS = {"armature": "set_armature_override", "joint_friction": "set_frictionloss_override"}
_MOTOR_SETTERS = {"stiffness": "set_kp_override", "damping": "set_damping_override"}


class Adapter(Backend):
    unsupported = frozenset({"effort_limit"})

    def __init__(self, request: Request, num_envs: int, settings: SimSettings, device: torch.device) -> None:
        super().__init__(request, num_envs, settings, device)
        scene = request.scene
        _start_pool(settings.threads or machine.cores())
        spec = physics_spec(scene, frames=request.frames)
        reference = spec.compile()
        self._model = model = mx.load_mjcf_str(_translate(spec, scene))
        model.reports.contact_forces = bool(request.contacts)
        self._data = mx.SceneData(model, batch=[num_envs])
        self._links: list[Any] = [model.get_link(name) for name in scene.bodies]
        self._unit_inertia = _unit_inertias(reference)
        self._geom_friction = reference.geom_friction.astype(np.float32)
        self._order = np.arange(len(scene.qpos))  # MuJoCo's qpos, as Motrix orders it
        for address, _ in scene.free_bodies.values():
            self._order[address + 3 : address + 7] = np.add(_TO_XYZW, address + 3)
        self._sent = {name: values.numpy().copy() for name, values in self.fields.items()}
        self._send_state()
        model.step(self._data)  # contact reports exist only after a step
        sources: dict[str, Any] = {"qpos": query.DofPosition(), "qvel": query.DofVelocity()}
        if request.contacts:
            sources["force"] = query.LinkNetContactForces([scene.bodies[b] for b in request.contacts])
        self._state = model.compile_query(sources).allocate(self._data)
        self._sensors = model.compile_query({"all": query.SensorValues(None)}).allocate(self._data)
        self.refresh(torch.ones(num_envs, dtype=torch.bool))

    def step(self) -> None:
        failed = self._send_state()
        pushed = np.flatnonzero(self.force.numpy().any((0, 2)))
        for ctrl in self.ctrl.numpy().swapaxes(0, 1):
            failed |= ~np.isfinite(ctrl).all(1)
            self._data.actuator_ctrls = np.ascontiguousarray(np.nan_to_num(ctrl))
            if len(pushed):
                self._push(pushed)
            self._model.step(self._data)
        self._state.execute(self._data)
        self.qpos.numpy()[:, self._order] = self._state["qpos"]
        self.qvel.numpy()[:] = self._state["qvel"]
        self.qpos.numpy()[failed] = np.nan
        if self.request.contacts:
            self.contact_force.numpy()[:] = self._state["force"][..., :3]
        self._read_frames()

    def restart(self, mask: Tensor) -> None:
        self.upload(self.request.reset_fields)

    def refresh(self, moved: Tensor) -> None:
        self._send_state()
        self._read_frames()

    def upload(self, names: tuple[str, ...]) -> None:
        for name in names:
            values = self.fields[name].numpy()
            changed = values != self._sent[name]
            self._sent[name] = values.copy()
            if name == "gravity":
                self._model.set_gravity_override(self._data, values)
                continue
            for item in np.flatnonzero(changed.any(0).reshape(values.shape[1], -1).any(1)):
                self._override(name, int(item), np.ascontiguousarray(values[:, item]))

    def _push(self, bodies: np.ndarray) -> None:
        """A force lasts for one substep and acts at the link's origin, so add its lever's torque."""
        self._model.forward_kinematic(self._data)
        centres = self.fields.get("com", torch.tensor(self.request.scene.nominal["com"]).float()[None])
        for body in bodies:
            link, force = self._links[body], self.force[:, body].contiguous()
            rotation = torch.from_numpy(link.get_rotation(self._data))[:, _TO_WXYZ]
            torque = torch.linalg.cross(quat.rotate(rotation, centres[:, body]), force)
            link.add_external_force(self._data, force.numpy(), local=False)
            link.add_external_torque(self._data, torque.numpy(), local=False)

    def _override(self, name: str, item: int, values: np.ndarray) -> None:
        scene, data = self.request.scene, self._data
        model: Any = self._model
        if name == "friction":
            friction = np.tile(self._geom_friction[item], (self.num_envs, 1))
            friction[:, 0] = values
            model.get_geom(scene.geoms[item]).set_friction_override(data, friction)
        elif name == "mass":
            self._links[item].set_mass_override(data, values)
            self._links[item].set_inertia_override(data, values[:, None] * self._unit_inertia[item])
        elif name == "com":
            self._links[item].set_center_of_mass_override(data, values)
        elif name in _JOINT_SETTERS:
            getattr(model.get_joint(scene.joints[item]), _JOINT_SETTERS[name])(data, values)
        else:
            getattr(model.get_actuator(scene.joints[item]), _MOTOR_SETTERS[name])(data, values)

    def _send_state(self) -> np.ndarray:
        """Returns the envs that are not finite; Motrix would refuse the whole batch for them."""
        qpos, qvel = self.qpos.numpy(), self.qvel.numpy()
        failed: np.ndarray = ~np.isfinite(qpos.sum(1) + qvel.sum(1))
        qpos = np.where(failed[:, None], self.request.scene.qpos.astype(np.float32), qpos)
        for address, _ in self.request.scene.free_bodies.values():
            rotation = qpos[:, address + 3 : address + 7]
            rotation /= np.linalg.norm(rotation, axis=1, keepdims=True)
        self._data.set_dof_pos(np.ascontiguousarray(qpos[:, self._order]), self._model)
        self._data.set_dof_vel(np.nan_to_num(qvel))
        return failed

    def _read_frames(self) -> None:
        count = len(self.request.frames)
        if not count:
            return
        self._model.forward_kinematic(self._data)
        self._sensors.execute(self._data)
        # Values come grouped by sensor type, not in the order declared.
        groups = np.split(self._sensors["all"], [3 * count, 7 * count, 10 * count], axis=1)
        pos, rotation, lin_vel, ang_vel = (g.reshape(self.num_envs, count, -1) for g in groups)
        np.concatenate([pos, rotation[..., _TO_WXYZ], lin_vel, ang_vel], -1, out=self.frames.numpy())


def _start_pool(threads: int) -> None:
    if not _POOLS:
        mx.init_thread_pool(threads)
        _POOLS.append(threads)
    if threads not in _POOLS:
        raise SurefootError(f"MotrixSim has one pool per process, and it has {_POOLS[0]} threads")


def _translate(spec: mujoco.MjSpec, scene: Scene) -> str:
    """MJCF without what Motrix warns about, and with motors whose gains it can override."""
    root = ElementTree.fromstring(spec.to_xml())
    for element in [*root.findall("keyframe"), *root.findall("size"), *root.findall("actuator")]:
        root.remove(element)
    for compiler in root.findall("compiler"):
        compiler.attrib.pop("inertiafromgeom", None)  # every inertia is explicit
    for option in root.findall("option"):
        kept: dict[str, str] = {
            key: option.attrib[key] for key in ("timestep", "gravity") if key in option.attrib
        }
        option.clear()
        option.attrib.update(kept)
    actuators = ElementTree.SubElement(root, "actuator")
    for index, (name, control) in enumerate(zip(scene.joints, scene.controls, strict=True)):
        kp, kv, effort = (scene.nominal[k][index] for k in ("stiffness", "damping", "effort_limit"))
        gains = {"position": {"kp": f"{kp}", "kv": f"{kv}"}, "velocity": {"kv": f"{kv}"}}
        limit = {"forcelimited": "true", "forcerange": f"{-effort} {effort}"}
        tag = "motor" if control == "torque" else control
        ElementTree.SubElement(actuators, tag, gains.get(control, {}) | limit, name=name, joint=name)
    return ElementTree.tostring(root, encoding="unicode")


def _unit_inertias(model: mujoco.MjModel) -> np.ndarray:
    """Each link's inertia per kilogram, in its own frame: xx yy zz xy xz yz."""
    rows = []
    for body in range(1, model.nbody):
        axes = np.empty((3, 3))
        mujoco.mju_quat2Mat(axes.ravel(), model.body_iquat[body])
        tensor = axes * model.body_inertia[body] @ axes.T / max(model.body_mass[body], 1e-12)
        rows.append(tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]])
    return np.array(rows, np.float32)
