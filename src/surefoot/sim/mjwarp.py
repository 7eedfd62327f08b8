"""MuJoCo Warp, replayed as graphs on CUDA or on Warp's CPU device."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import mujoco_warp as mjw
import torch
import warp as wp
from torch import Tensor

from surefoot.core.errors import SurefootError
from surefoot.core.graphs import side_stream
from surefoot.scene.model import physics_spec
from surefoot.sim.model_fields import ARRAYS, ModelFields
from surefoot.sim.protocol import FIELDS, FRAME_SIZE, Backend, Effect, Request, Resize, StaleGraphError
from surefoot.sim.settings import SimSettings

MAX_CONSTRAINTS = 8192
# What `set_const` derives. Left shared, every env would silently get env 0's values.
_DERIVED = ("body_subtreemass", "body_invweight0", "dof_invweight0", "actuator_acc0")
_SHARED_DATA = ("qpos", "qvel", "qacc_warmstart", "sensordata", "xfrc_applied", "overflow")
_Bits = mjw.OverflowType
# The solver's iteration limits set bits too, and a diverged env is the NaN guard's business.
_LOST = int(sum(_Bits) - _Bits.ITERATIONS - _Bits.LS_ITERATIONS - _Bits.BADQACC)


class Graph:
    """A captured Warp graph that refuses to replay once an array it may use was replaced."""

    def __init__(self, work: Callable[[], None], owners: list[Any], device: Any) -> None:
        with wp.ScopedCapture(device) as capture:
            work()
        self._graph = capture.graph
        self._seen = [(vars(owner), dict(vars(owner))) for owner in owners]

    def __call__(self) -> None:
        for now, then in self._seen:
            if not all(map(operator.is_, now.values(), then.values())):
                name = next(name for name in then if now[name] is not then[name])
                raise StaleGraphError(f"{name} was replaced after capture; call recapture()")
        wp.capture_launch(self._graph)


class Adapter(Backend):
    traced = True

    def __init__(self, request: Request, num_envs: int, settings: SimSettings, device: torch.device) -> None:
        super().__init__(request, num_envs, settings, device)
        wp.config.log_level = wp.LOG_WARNING
        wp.init()
        self._device = wp.device_from_torch(device)
        if device.type == "cuda":
            wp.set_stream(wp.stream_from_torch(side_stream()), self._device)
        self._host_model = physics_spec(request.scene, request.frames, request.contacts).compile()
        arrays = {name for field in request.fields for name in ARRAYS[field]}
        with wp.ScopedDevice(self._device):
            self.model = self._put_model(arrays | {*(_DERIVED if _derives(request.fields) else ())})
            self.data = self._make_data()
        # Torch holds views of these, so they outlive any change of `model` or `data`.
        self._shared = {f"data.{name}": getattr(self.data, name) for name in _SHARED_DATA}
        self._shared |= {f"model.{name}": operator.attrgetter(name)(self.model) for name in arrays}
        view = {name: wp.to_torch(array) for name, array in self._shared.items()}
        self.qpos, self.qvel = view["data.qpos"].copy_(self.qpos), view["data.qvel"]
        sensors, split = view["data.sensordata"], len(request.frames) * FRAME_SIZE
        self.frames = sensors[:, :split].view(self.frames.shape)
        self.contact_force = sensors[:, split:].view(self.contact_force.shape)
        if request.forces:
            self.force = view["data.xfrc_applied"][:, 1:, :3]
        self._warmstart, self._flags = view["data.qacc_warmstart"], view["data.overflow"]
        schedule = self.ctrl.transpose(0, 1).contiguous()
        self.ctrl, self._schedule = schedule.transpose(0, 1), [wp.from_torch(c) for c in schedule]
        self._model_fields = ModelFields(request.scene, self.fields, lambda n: view[f"model.{n}"])
        self.recapture()

    def step(self) -> None:
        self.graphs["step"]()

    def restart(self, mask: Tensor) -> None:
        self._warmstart.masked_fill_(mask[:, None], 0)
        self._model_fields.write(self.request.reset_fields)

    def refresh(self, moved: Tensor) -> None:
        self.graphs["refresh"]()

    def upload(self, names: tuple[str, ...]) -> None:
        self._model_fields.write(names)
        with wp.ScopedDevice(self._device):
            self._refresh(names)

    def hidden_state(self) -> dict[str, Tensor]:
        return {"warmstart": self._warmstart}

    def poll(self) -> None:
        self.overflow.copy_((self._flags & _LOST).any())

    def recapture(self) -> None:
        """Capture again, keeping the values of any array that was swapped in."""
        for path, array in self._shared.items():
            parent, name = path.rsplit(".", 1)
            owner = operator.attrgetter(parent)(self)
            if getattr(owner, name) is not array:
                wp.copy(array, getattr(owner, name))
                setattr(owner, name, array)
        work: dict[str, Callable[[], None]] = {
            "step": self.step_eagerly,
            "refresh": partial(self._refresh, self.request.reset_fields),
        }
        owners = [self.model, self.model.opt, self.data, self.data.contact, self.data.efc]
        with wp.ScopedDevice(self._device):
            # One eager step loads the kernels; capturing runs nothing.
            saved = {array: wp.clone(array) for array in self._shared.values()}
            self.step_eagerly()
            for array, values in saved.items():
                wp.copy(array, values)
            work["refresh"]()
            self.graphs = {name: Graph(run, owners, self._device) for name, run in work.items()}

    def step_eagerly(self) -> None:
        options, flags = self.model.opt, self.model.opt.disableflags
        for substep, ctrl in enumerate(self._schedule, 1):
            wp.copy(self.data.ctrl, ctrl)
            last = substep == len(self._schedule)
            options.disableflags = flags if last else flags | int(mjw.DisableBit.SENSOR)
            mjw.step(self.model, self.data)
        self._refresh(())

    def _refresh(self, fields: tuple[str, ...]) -> None:
        if _derives(fields):
            mjw.set_const(self.model, self.data, restore=False)
        if self.request.frames:
            for stage in (mjw.kinematics, mjw.com_pos, mjw.com_vel, mjw.sensor_pos, mjw.sensor_vel):
                stage(self.model, self.data)

    def _put_model(self, per_env: set[str]) -> Any:
        sizes = {name: self.num_envs for name in per_env if name != "opt.gravity"}
        model = mjw.put_model(self._host_model, batch_sizes=sizes)
        if "opt.gravity" in per_env:
            model.opt.gravity = wp.clone(wp.from_torch(self.fields["gravity"], dtype=wp.vec3))
        model.opt.warn_overflow = 0
        if self.settings.deterministic:
            model.opt.deterministic = mjw.DeterminismType.ALL
        return model

    def _make_data(self) -> Any:
        sizes = {"nconmax": self.settings.contacts, "njmax": self.settings.constraints}
        return mjw.make_data(self._host_model, nworld=self.num_envs, **sizes)

    def _resize(self, sizes: Resize) -> None:
        if sizes.constraints > MAX_CONSTRAINTS:
            raise SurefootError(
                f"mjwarp still loses contacts with room for {self.settings.constraints} "
                "constraints per env; give the robot simpler collision shapes"
            )
        self.settings = self.settings.model_copy(update=vars(sizes))
        with wp.ScopedDevice(self._device):
            self.data = self._make_data()
        for name in _SHARED_DATA:
            setattr(self.data, name, self._shared[f"data.{name}"])
        self._flags.zero_()
        self.overflow.zero_()
        self.recapture()


def _derives(fields: tuple[str, ...]) -> bool:
    return any(FIELDS[name] is Effect.DERIVED for name in fields)
