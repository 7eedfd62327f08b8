"""A replay buffer on the learner's device, with n-step returns."""

import torch
from torch import Tensor

from surefoot.learn.learner import require_memory


class Replay:
    """A ring of (steps, envs) rows. It takes whole rollouts, and gives samples to graphs."""

    def __init__(self, like: dict[str, Tensor], size: int, n_step: int, gamma: float) -> None:
        chunk, envs = like["reward"].shape
        device = like["reward"].device
        self.capacity = max(size // envs, chunk + n_step)
        require_memory(
            self.capacity * sum(rows[0].nbytes for rows in like.values()), device, "algo.replay_size"
        )
        self.rows = {name: rows.new_zeros(self.capacity, *rows.shape[1:]) for name, rows in like.items()}
        self.written = torch.zeros((), dtype=torch.int64, device=device)
        self._chunk, self._window = torch.arange(chunk, device=device), torch.arange(n_step, device=device)
        self._gamma = gamma

    @property
    def fill(self) -> Tensor:
        return (self.written / self.capacity).clamp(max=1)

    def add(self, rollout: dict[str, Tensor]) -> None:
        where = (self.written + self._chunk) % self.capacity
        for name, rows in rollout.items():
            self.rows[name].index_copy_(0, where, rows)
        self.written.add_(len(where))

    def cut(self) -> None:
        """What comes next does not follow on from the newest row."""
        self.rows["truncated"].index_fill_(0, ((self.written - 1) % self.capacity)[None], True)

    def sample(self, unit: Tensor) -> dict[str, Tensor]:
        """One window per row of (batch, 2) uniform draws.

        A window ends early with its episode, or before an invalid step. Its `discount` is gamma to
        the power of its true length, or 0 if it ended in a termination.
        """
        flat = {name: rows.flatten(0, 1) for name, rows in self.rows.items()}
        envs, held = self.rows["reward"].shape[1], self.written.clamp(max=self.capacity)
        first = self.written - held + (unit[:, 0].double() * (held - len(self._window) + 1)).long()
        window = (first[:, None] + self._window) % self.capacity * envs + (unit[:, 1:].double() * envs).long()
        valid, ended = flat["valid"][window], (flat["terminated"][window] | flat["truncated"][window]).long()
        inside = ((ended.cumsum(1) - ended + (~valid).cumsum(1)) == 0).float()
        length = inside.sum(1)
        start, end = window[:, 0], window.gather(1, (length.long() - 1).clamp(min=0)[:, None])[:, 0]
        return {
            **{name: flat[name].index_select(0, start) for name in ("actor", "critic", "action")},
            **{name: flat[name].index_select(0, end) for name in ("final_actor", "final_critic")},
            "reward": (flat["reward"][window] * inside * self._gamma**self._window).sum(1),
            "discount": self._gamma**length * ~flat["terminated"][end],
            "valid": inside[:, 0],
        }
