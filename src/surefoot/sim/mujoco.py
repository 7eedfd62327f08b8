"""MuJoCo on the CPU, through `mujoco.batch`."""

import ctypes
from pathlib import Path

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch, SimulationError
from torch import Tensor

from surefoot.core import machine
from surefoot.core.errors import SurefootError, first_line
from surefoot.scene.model import physics_spec
from surefoot.sim.model_fields import ModelFields
from surefoot.sim.protocol import FIELDS, Backend, Effect, Request
from surefoot.sim.settings import SimSettings

SPARSE_FROM_DOFS = 24  # measured: a dense Jacobian is faster for Go2 (18), a sparse one for G1 (35)
MIDPHASE_ABOVE_GEOMS = 4  # on one body
_FULL = [int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL)]


class Adapter(Backend):
    def __init__(self, request: Request, num_envs: int, settings: SimSettings, device: torch.device) -> None:
        super().__init__(request, num_envs, settings, device)
        threads = settings.threads or machine.cores()
        model = physics_spec(request.scene, contacts=request.contacts).compile()
        kinds = mujoco.mjtJacobian
        model.opt.jacobian = kinds.mjJAC_SPARSE if model.nv >= SPARSE_FROM_DOFS else kinds.mjJAC_DENSE
        # Both only sort work, and cost more than they save on one robot with few shapes per body.
        if model.ntree == 1:
            model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        if model.body_geomnum.max() <= MIDPHASE_ABOVE_GEOMS:
            model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
        _stop_profiler()
        self._batch = Batch(model, num_envs, threads)
        self._batch.bind("sensordata")
        self._model_fields = ModelFields(
            request.scene, self.fields, lambda name: torch.from_numpy(self._batch.expand(name))
        )
        # Poses of the new state come from a twin without collisions or constraints.
        twin = physics_spec(request.scene, frames=request.frames).compile()
        twin.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self._twin = Batch(twin, num_envs, threads)
        self._twin.bind("sensordata")
        self._kinematics(slice(None))

    def step(self) -> None:
        batch, qpos, qvel = self._batch, self.qpos.numpy(), self.qvel.numpy()
        batch.qpos, batch.qvel = qpos, qvel
        if self.request.forces:
            batch.xfrc_applied[:, 1:, :3] = self.force.numpy()
        try:
            batch.rollout(self.request.substeps, self.ctrl.numpy(), record=())
        except SimulationError as error:
            raise SurefootError(first_line(error)) from None
        qpos[:], qvel[:] = batch.qpos, batch.qvel
        self.contact_force.numpy()[:] = batch.sensordata.reshape(self.contact_force.shape)
        counts = batch.warning[..., 1]
        if counts.any():
            if counts[:, _FULL].any():
                raise SurefootError("MuJoCo ran out of room for contacts; raise <size memory=...>")
            # MuJoCo puts a diverged env back into its initial pose, which would hide the fault.
            failed = counts.any(1)
            qpos[failed] = np.nan
            batch.reset(failed, stage=0)
        self._kinematics(slice(None))

    def restart(self, mask: Tensor) -> None:
        self._batch.qacc_warmstart[mask.numpy()] = 0
        self._upload(self.request.reset_fields, mask.numpy())

    def refresh(self, moved: Tensor) -> None:
        self._kinematics(np.flatnonzero(moved.numpy()))

    def upload(self, names: tuple[str, ...]) -> None:
        self._upload(names, None)

    def hidden_state(self) -> dict[str, Tensor]:
        return {"warmstart": torch.from_numpy(self._batch.qacc_warmstart)}

    def _upload(self, names: tuple[str, ...], mask: np.ndarray | None) -> None:
        self._model_fields.write(names)
        if any(FIELDS[name] is Effect.DERIVED for name in names):
            self._batch.set_const(mask)

    def _kinematics(self, envs: slice | np.ndarray) -> None:
        if not self.request.frames:
            return
        twin = self._twin
        twin.qpos[envs], twin.qvel[envs] = self.qpos.numpy()[envs], self.qvel.numpy()[envs]
        twin.forward(None if isinstance(envs, slice) else envs, mujoco.mjtStage.mjSTAGE_VEL)
        self.frames.numpy()[envs] = twin.sensordata.reshape(self.frames.shape)[envs]


def _stop_profiler() -> None:
    """The bindings install a clock for `MjData.timer`, which takes a tenth of Go2's step.

    `set_mjcb_time(None)` only puts it back, so this restores the C library's default, no clock.
    """
    library = ctypes.CDLL(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*"))))
    ctypes.c_void_p.in_dll(library, "mjcb_time").value = None
