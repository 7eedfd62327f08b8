"""What both learners share: collecting a rollout, and handing it to the learner's device."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor

from surefoot.config.settings import AlgoSettings
from surefoot.core import machine
from surefoot.core.errors import SurefootError
from surefoot.core.graphs import Execution, resolve
from surefoot.learn.flat import compute_dtype
from surefoot.runs.policy import Policy
from surefoot.task.env import Env

FLAGS = ("terminated", "truncated", "valid")


class Learner(ABC):
    """The policy acts on the env's device, from its own copy of the weights.

    With CPU physics and a CUDA learner, the update is only launched, and runs while the next
    rollout is collected with weights that are one iteration old. That needs no thread or process.
    """

    def __init__(
        self, env: Env, settings: AlgoSettings, automatic: torch.device, kept: dict[str, int]
    ) -> None:
        """`kept` gives the width of each thing that a rollout holds besides observations and rewards."""
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise SurefootError("algo.device=cuda, but torch finds no CUDA device")
        self.env, self.settings = env, settings
        self.device = resolve(automatic if settings.device == "auto" else settings.device)
        apart = self.device != env.device
        self.execution = Execution(self.device, self.device.type == "cuda") if apart else env.execution
        self.policy_lag = int(apart if settings.overlap == "auto" else settings.overlap)
        self.dtype = compute_dtype(settings.bf16, self.device)
        self._threads = env.backend.settings.threads or machine.cores()

        def rows(*width: int, dtype: torch.dtype = torch.float32) -> Tensor:
            shape, pinned = (settings.rollout_steps, env.num_envs, *width), apart and env.device.type == "cpu"
            return torch.zeros(shape, dtype=dtype, device=env.device, pin_memory=pinned)

        widths = env.obs_sizes | kept
        require_memory(
            4 * settings.rollout_steps * env.num_envs * sum(widths.values()), env.device, "algo.rollout_steps"
        )
        self.rollout = {name: rows(width) for name, width in widths.items()}
        self.rollout |= {"reward": rows(), **{name: rows(dtype=torch.bool) for name in FLAGS}}
        self._received = {name: tensor.to(self.device) for name, tensor in self.rollout.items()}
        self._row = torch.zeros(1, dtype=torch.int64, device=env.device)
        self._act, self._record = (env.execution.stage(f, self._mutable) for f in (self._before, self._after))

    def iterate(self) -> dict[str, float]:
        """Take `rollout_steps` steps and learn. The learner's own figures are of the last update."""
        torch.set_num_threads(1)  # torch's idle workers spin, which takes cores from the physics
        with self.env.execution.acting():
            statistics = self._collect()
        torch.set_num_threads(self._threads)
        self._receive()
        if self.policy_lag:
            self._publish()
        self._learn()
        if not self.policy_lag:
            self._publish()
        self.env.stopwatch.lap("update")
        return statistics

    @abstractmethod
    def state_dict(self) -> dict[str, Tensor]:
        """Live tensors. Names that start with "weights." are what `--init-from` takes over."""

    @abstractmethod
    def restored(self) -> None:
        """Call after writing to the tensors of `state_dict`."""

    @abstractmethod
    def policy(self) -> Policy: ...

    def adopt(self, policy: Policy, std: Tensor | None) -> None:
        raise SurefootError("FlashSAC can start only from a FlashSAC run with networks of the same sizes")

    @abstractmethod
    def _sample(self) -> None:
        """Write `env.action`."""

    @abstractmethod
    def _learn(self) -> None: ...

    @abstractmethod
    def _publish(self) -> None:
        """Copy the learner's weights to the acting policy."""

    @abstractmethod
    def _report(self) -> dict[str, Tensor]: ...

    def _discarded(self) -> None:  # noqa: B027
        """The next rollout does not follow on from the last one that was learned from."""

    def _mutable(self) -> Iterable[Tensor]:
        return [*self.state_dict().values(), self._row]

    def _collect(self) -> dict[str, float]:
        env = self.env
        while True:
            self._row.zero_()
            for _ in range(self.settings.rollout_steps):
                self._act()
                env.stopwatch.lap("policy")
                env.advance()
                self._record()
            env.stopwatch.lap("policy")
            statistics = env.statistics(self._report())
            env.stopwatch.lap("update")  # any wait here is for an overlapped update
            if not statistics["overflow"]:
                return statistics
            self._discarded()

    def _receive(self) -> None:
        for name, rows in self.rollout.items():
            self._received[name].copy_(rows)

    def _put(self, **values: Tensor) -> None:
        for name, value in values.items():
            if name in self.rollout:
                self.rollout[name].index_copy_(0, self._row, value[None])

    def _before(self) -> None:
        self._put(**self.env.last.obs)
        self._sample()

    def _after(self) -> None:
        step = self.env.last
        finals = {f"final_{group}": obs for group, obs in step.final_obs.items()}
        self._put(reward=step.reward, **finals, **{name: getattr(step, name) for name in FLAGS})
        self._row.add_(1)


def require_memory(size: int, device: torch.device, setting: str) -> None:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else machine.free_memory()
    if size > 0.8 * free:
        raise SurefootError(
            f"{setting} needs {size / 1e9:.1f} GB on {device}, and {free / 1e9:.1f} GB is free; lower it"
        )
