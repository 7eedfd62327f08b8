"""The term graph, and one evaluation of it over an env's buffers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from surefoot.core import rng
from surefoot.task.term import Term


@dataclass(frozen=True)
class Slot:
    """A buffer that the runtime allocates, resets and checkpoints."""

    initial: Tensor  # one env's value, if `per_env`
    per_env: bool = True
    resets: bool = True  # back to `initial` when an episode begins
    learned: bool = True  # False: it follows from the task alone, so checkpoints leave it out


@dataclass(frozen=True)
class Port:
    """How one argument gets its value and, if the term edits it, how that is stored."""

    read: Callable[["Pass"], Any]
    write: Callable[["Pass", Tensor], None] | None = None
    editable: bool = False  # a live buffer that the term may edit directly


@dataclass(eq=False)
class Node:
    """A term bound to a scene."""

    path: str
    term: Term
    ports: dict[str, Port] = field(default_factory=dict)
    sources: list["Node"] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # resolved parameters and selections
    privileged: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)  # the buffers that an event edits
    stateful: bool = False  # runs exactly once per step
    stored: bool = False  # outside that run, readers get its last output


class Pass:
    """Evaluates nodes on the current state, each at most once.

    `running` names the kinds of stored nodes that advance in this pass. Under a `mask`, edits
    reach only the masked envs.
    """

    def __init__(
        self,
        buffers: dict[str, Tensor],
        draws: dict[str, Tensor],
        running: tuple[str, ...] = (),
        mask: Tensor | None = None,
    ) -> None:
        self.buffers, self.draws, self.running, self.mask = buffers, draws, running, mask
        self.cache: dict[str, Any] = {}

    def output(self, node: Node) -> Any:
        if node.stored and node.term.kind not in self.running:
            return self.buffers[node.path]
        if node.path not in self.cache:
            self.cache[node.path] = self.call(node)
            if node.stored:
                self.store(self.buffers[node.path], self.cache[node.path])
        return self.cache[node.path]

    def outputs(self, nodes: list[Node]) -> list[Any]:
        return [self.output(node) for node in nodes]

    def call(self, node: Node) -> Any:
        ports = node.ports.items()
        arguments = {name: port.read(self) for name, port in ports}
        if self.mask is None:
            return node.term.function(**arguments)
        for name, port in ports:
            if port.write is not None:
                arguments[name] = arguments[name].clone()
        result = node.term.function(**arguments)
        for name, port in ports:
            if port.write is not None:
                port.write(self, arguments[name])
        return result

    def masked(self, new: Tensor, old: Tensor) -> Tensor:
        if self.mask is None:
            return new
        return torch.where(self.mask.view(-1, *[1] * (old.dim() - 1)), new, old)

    def store(self, buffer: Tensor, value: Tensor) -> None:
        buffer.copy_(self.masked(value, buffer))

    def uniform(self, block: str, start: int, size: int) -> Tensor:
        """Columns of a block of draws; the block is hashed in one go, once per step."""
        if not self.draws:
            self.draws["rows"] = rng.rows(self.buffers["env_keys"], self.buffers["counter"])
        if block not in self.draws:
            self.draws[block] = rng.uniform(self.draws["rows"], self.buffers[f"keys.{block}"])
        return self.draws[block][:, start : start + size]
