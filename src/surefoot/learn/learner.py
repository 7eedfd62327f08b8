"""What the runner asks of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor

from surefoot.config.settings import AlgoSettings
from surefoot.core import machine
from surefoot.core.errors import SurefootError
from surefoot.core.graphs import Execution
from surefoot.learn.flat import compute_dtype
from surefoot.runs.policy import Policy
from surefoot.task.env import Env


class Learner(ABC):
    policy_lag = 0  # iterations by which the acting weights trail the learner's

    def __init__(self, env: Env, settings: AlgoSettings, automatic: torch.device) -> None:
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise SurefootError("algo.device=cuda, but torch finds no CUDA device")
        self.env = env
        self.device = torch.empty(0, device=automatic if settings.device == "auto" else settings.device).device
        shared = self.device == env.device
        self.execution = env.execution if shared else Execution(self.device, self.device.type == "cuda")
        self.dtype = compute_dtype(settings.bf16, self.device)
        self._threads = env.backend.settings.threads or machine.cores()

    @abstractmethod
    def iterate(self) -> dict[str, float]:
        """Take `rollout_steps` steps, learn, and return the statistics."""

    @abstractmethod
    def state_dict(self) -> dict[str, Tensor]:
        """Live tensors. Names that start with "weights." are what `--init-from` takes over."""

    @abstractmethod
    def policy(self) -> Policy: ...

    def restored(self) -> None:  # noqa: B027
        """Call after writing to the tensors of `state_dict`."""

    def adopt(self, policy: Policy, std: Tensor | None) -> None:
        raise SurefootError("only PPO can start from a policy that another algorithm trained")

    def _mutable(self) -> Iterable[Tensor]:
        return self.state_dict().values()

    def _collecting(self, collecting: bool) -> None:
        """Torch's idle workers spin, which would take cores from the physics."""
        torch.set_num_threads(1 if collecting else self._threads)

    def _host_zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """On the env's device; pinned, if it is to be copied to a CUDA learner."""
        pinned = self.env.device.type == "cpu" and self.device.type == "cuda"
        return torch.zeros(shape, dtype=dtype, device=self.env.device, pin_memory=pinned)
