"""The NaN guard: finds broken envs and keeps their last steps, with tensor code only."""

import torch
from torch import Tensor

from surefoot.sim.protocol import Backend

DEPTH = 8  # steps kept
LARGEST = 1e6  # beyond this, a value counts as broken: its square would ruin statistics


def broken(*tensors: Tensor) -> Tensor:
    """(envs,) whether any value is NaN, infinite or absurd."""
    return ~(torch.cat([t.reshape(len(t), -1) for t in tensors], 1).abs().amax(1) < LARGEST)


class Guard:
    """`suspects` name what can break an env; `blame` points into them."""

    def __init__(self, backend: Backend, suspects: list[str]) -> None:
        self._backend, self._suspects = backend, suspects
        names = ["qpos", "qvel", "ctrl", *["force"] * backend.request.forces]
        self._inputs: dict[str, Tensor] = {name: getattr(backend, name) for name in names}
        self._sizes = [tensor[0].numel() for tensor in self._inputs.values()]
        zeros = backend.qpos.new_zeros
        self.tensors = {
            "ring": zeros(DEPTH, backend.num_envs, sum(self._sizes)),
            "steps": zeros(1, dtype=torch.int64),
            "caught": zeros((), dtype=torch.bool),
            "blame": zeros(backend.num_envs, dtype=torch.int64),
            # The first broken env: its ring, its fields, and [env, steps taken, episode step, blame].
            "past": zeros(DEPTH, sum(self._sizes)),
            "where": zeros(4, dtype=torch.int64),
            **{f"field.{name}": zeros(values.shape[1:]) for name, values in backend.fields.items()},
        }

    def record(self) -> None:
        """Keep what the coming physics step starts from."""
        steps = self.tensors["steps"]
        row = torch.cat([tensor.flatten(1) for tensor in self._inputs.values()], 1)
        self.tensors["ring"].index_copy_(0, steps % DEPTH, row[None])
        steps.add_(1)

    def blame(self, envs: Tensor, first: str, values: Tensor) -> None:
        """The columns of (envs, k) `values` belong to the suspects from `first` on."""
        column = (~(values.abs() < LARGEST)).int().argmax(1) + self._suspects.index(first)
        self.tensors["blame"].copy_(torch.where(envs, column, self.tensors["blame"]))

    @property
    def culprit(self) -> str:
        return self._suspects[int(self.tensors["where"][3])]

    def catch(self, bad: Tensor, episode_step: Tensor) -> None:
        kept = self.tensors
        env, first = bad.int().argmax()[None], bad.any() & ~kept["caught"]
        found = {
            "past": kept["ring"].index_select(1, env)[:, 0],
            "where": torch.cat([env, kept["steps"], episode_step[env], kept["blame"][env]]),
            **{f"field.{name}": values[env][0] for name, values in self._backend.fields.items()},
        }
        for name, value in found.items():
            kept[name].copy_(torch.where(first, value, kept[name]))
        kept["caught"].logical_or_(first)

    def dump(self) -> dict[str, Tensor]:
        """The first broken env's last steps, oldest first."""
        env, steps, in_episode, _ = self.tensors["where"].tolist()
        past = self.tensors["past"].roll(-steps, 0)[-max(1, min(DEPTH, in_episode)) :]
        parts = zip(self._inputs.items(), past.split(self._sizes, 1), strict=True)
        inputs = {name: part.reshape(-1, *like.shape[1:]) for (name, like), part in parts}
        fields = {name: value for name, value in self.tensors.items() if name.startswith("field.")}
        return {"env": torch.tensor(env), **inputs, **fields}
