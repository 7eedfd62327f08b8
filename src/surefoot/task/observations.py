"""From observation terms to the actor's and the critic's vectors."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surefoot.core.errors import SurefootError
from surefoot.task.binding import Builder
from surefoot.task.graph import Pass, Slot


class Observations:
    """The actor's terms are corrupted as one vector. The critic gets them clean, and its own."""

    def __init__(self, builder: Builder, outputs: dict[str, Any]) -> None:
        groups = builder.spec.observations
        if not groups.actor:
            raise SurefootError("observations.actor: a task needs at least one")
        self.entries = list(groups.actor.values())
        self.actor = [builder.nodes[f"observations.actor.{name}"] for name in groups.actor]
        self.critic = [builder.nodes[f"observations.critic.{name}"] for name in groups.critic]
        self.shapes = {n.path: tuple(outputs[n.path].shape[1:]) for n in self.actor + self.critic}
        self.widths = [math.prod(self.shapes[node.path]) for node in self.actor]
        history = [entry.history for entry in self.entries]
        self.sizes = {
            "actor": int(np.dot(self.widths, history)),
            "critic": sum(map(math.prod, self.shapes.values())),
        }

        def per_column(name: str, values: list[Any], neutral: Any) -> Any:
            if all(value == neutral for value in values):
                return None
            return builder.constant(f"observation_{name}", np.repeat(values, self.widths, axis=0).T)

        def draws(block: str, name: str) -> Any:
            return builder.draws(
                block, {f"{n.path}.{name}": w for n, w in zip(self.actor, self.widths, strict=True)}
            )

        unclipped = (-math.inf, math.inf)
        self._noise = per_column("noise", [entry.noise for entry in self.entries], 0)
        self._bias = per_column("bias_size", [entry.bias for entry in self.entries], 0)
        self._clip = per_column("clip", [entry.clip or unclipped for entry in self.entries], unclipped)
        self._scale = per_column("scale", [entry.scale for entry in self.entries], 1)
        if self._noise:
            self._noise_draw = draws("observation", "noise")
        if self._bias:
            self._bias_draw = draws("reset", "bias")
            builder.slots["observation_bias"] = Slot(torch.zeros(sum(self.widths)))
        self._depth = max(entry.history + entry.delay[1] for entry in self.entries)
        if self._depth > 1:
            self._plan_memory(builder)

    def _plan_memory(self, builder: Builder) -> None:
        """Keep the last vectors, newest first, and where each output column is among them."""
        width, starts = sum(self.widths), np.cumsum([0, *self.widths])
        columns = [
            (age * width + column, term)
            for term, entry in enumerate(self.entries)
            for age in reversed(range(entry.history))
            for column in range(starts[term], starts[term + 1])
        ]
        self._columns = builder.constant("observation_columns", np.transpose(columns))
        self._delays = builder.constant("observation_delays", np.transpose([e.delay for e in self.entries]))
        self._delay_draw = builder.draws("reset", {f"{node.path}.delay": 1 for node in self.actor})
        builder.slots["observation_past"] = Slot(torch.zeros(self._depth, width), resets=False)
        builder.slots["observation_gather"] = Slot(torch.zeros(len(columns), dtype=torch.int64))

    def restart(self, run: Pass) -> None:
        if self._bias:
            run.store(run.buffers["observation_bias"], (2 * self._bias_draw(run) - 1) * self._bias(run))
        if self._depth > 1:
            (low, high), (column, term) = self._delays(run), self._columns(run)
            delay = low + (self._delay_draw(run) * (high - low + 1)).long()
            run.store(run.buffers["observation_gather"], column + delay[:, term] * sum(self.widths))

    def compute(self, run: Pass, remember: bool) -> tuple[Tensor, Tensor]:
        parts = run.outputs(self.actor + self.critic)
        critic = torch.cat([part.reshape(len(part), -1) for part in parts], 1).float()
        actor = critic[:, : sum(self.widths)]
        if self._noise:
            actor = actor + (2 * self._noise_draw(run) - 1) * self._noise(run)
        if self._bias:
            actor = actor + run.buffers["observation_bias"]
        if self._clip:
            actor = actor.clamp(self._clip(run)[0], self._clip(run)[1])
        if self._scale:
            actor = actor * self._scale(run)
        if self._depth > 1:
            memory, newest = run.buffers["observation_past"], actor[:, None]
            first = (run.buffers["episode_step"] == 0)[:, None, None]
            past = torch.where(first, newest, torch.cat([newest, memory[:, :-1]], 1))
            if remember:
                memory.copy_(past)
            actor = past.flatten(1).gather(1, run.buffers["observation_gather"])
        return actor, critic

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "term": node.term.name,
                "size": width,
                "settings": node.settings,
                **{key: getattr(entry, key) for key in ("scale", "clip", "history")},
            }
            for node, entry, width in zip(self.actor, self.entries, self.widths, strict=True)
        ]
