"""After the physics: terminations, rewards and metrics, and their running means."""

from collections.abc import Callable

import torch
from torch import Tensor

from surefoot.task.graph import Node, Pass
from surefoot.task.guard import Guard, broken
from surefoot.task.plan import Plan


class Scorer:
    """Means add up on the device, so that they reach the host in one read."""

    def __init__(self, plan: Plan, guard: Guard, counted: Tensor, needed: Callable[[Tensor], bool]) -> None:
        """Statistics cover the `counted` envs. `needed` says whether work under a mask must run."""
        self._dt, self._guard, self._counted, self._needed = plan.dt, guard, counted, needed
        self._stateful = [
            node for node in plan.nodes.values() if node.stateful and node.term.kind == "derived"
        ]
        self._terminations, self._rewards = plan.section("terminations"), plan.section("rewards")
        self._metrics = plan.section("metrics")
        paths = [
            node.path.replace(".", "/", 1) for node in self._terminations + self._rewards + self._metrics
        ]
        self._names = ["episode_return", "episode_seconds", *paths, "broken"]
        # A row of weighted sums, and a row of weights.
        self.sums = torch.zeros(2, len(self._names), dtype=torch.float64, device=counted.device)

    def score(self, run: Pass, bad: Tensor, overflow: Tensor) -> Tensor:
        """Write the step's outcome to the buffers. Returns `bad` and the envs whose reward broke."""
        buffers = run.buffers
        run.outputs(self._stateful)
        failed, cut = bad, buffers["episode_step"] >= buffers["time_limit"]
        for node in self._terminations:
            if node.term.truncates:
                cut = cut | run.output(node)
            else:
                failed = failed | run.output(node)
        buffers["terminated"].copy_(failed)
        buffers["done"].copy_(failed | cut)
        terms = _outputs(run, self._rewards, bad) * buffers["reward_weights"][:, None]
        reward = terms.sum(0) * self._dt
        found = broken(reward) & ~bad
        if self._rewards and self._needed(found):
            self._guard.blame(found, self._rewards[0].path, terms.T)
            bad = bad | found
            buffers["terminated"].logical_or_(found)
            buffers["done"].logical_or_(found)
        buffers["truncated"].copy_(cut & ~buffers["terminated"])
        buffers["valid"].copy_(~(bad | overflow))
        buffers["reward"].copy_(reward.masked_fill(bad, 0))
        buffers["episode_return"].add_(buffers["reward"])
        self._tally(run, terms, bad)
        return bad

    def means(self, sums: list[float]) -> dict[str, float]:
        """From a flat host copy of `sums`; names without any weight are left out."""
        columns = zip(self._names, sums, sums[len(self._names) :], strict=False)
        return {name: value / weight for name, value, weight in columns if weight > 0}

    def _tally(self, run: Pass, rewards: Tensor, bad: Tensor) -> None:
        buffers, first_reward = run.buffers, 2 + len(self._terminations)
        good = buffers["valid"] & self._counted
        ended = buffers["done"] & good
        if self._needed(ended):
            totals = torch.stack([buffers["episode_return"], buffers["episode_step"] * self._dt])
            self._add(0, torch.cat([totals, _outputs(run, self._terminations, bad)]), ended)
        self._add(first_reward, rewards, good)
        outputs = run.outputs(self._metrics)
        pairs = [(o[0], o[1] * good) if isinstance(o, tuple) else (o, good) for o in outputs]
        pairs.append((bad, self._counted))
        values, weights = (torch.stack([pair[side].float() for pair in pairs]) for side in (0, 1))
        self._add(first_reward + len(rewards), values, weights)

    def _add(self, start: int, values: Tensor, weights: Tensor) -> None:
        """(k, envs) values go to k columns. A weight of 0 hides even a NaN."""
        weights = weights.expand_as(values)
        block = torch.stack([torch.where(weights > 0, values * weights, 0), weights.float()])
        self.sums[:, start : start + len(values)] += block.sum(-1)


def _outputs(run: Pass, nodes: list[Node], like: Tensor) -> Tensor:
    """(nodes, envs)."""
    if not nodes:
        return like.float()[None][:0]
    return torch.stack([run.output(node).float() for node in nodes])
