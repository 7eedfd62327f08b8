"""Binds terms to a scene: selectors become indices, and declarations become slots."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from pydantic import ConfigDict, TypeAdapter, ValidationError
from torch import Tensor

from surefoot.core import rng
from surefoot.core.errors import SurefootError, unknown
from surefoot.core.selectors import select
from surefoot.scene.description import Scene
from surefoot.task.graph import Node, Pass, Port, Slot
from surefoot.task.spec import Entry, TaskSpec
from surefoot.task.term import Input, Term, find

# Section of a task -> the kind of its terms.
SECTIONS = {
    "actions": "action",
    "commands": "command",
    "observations.actor": "observation",
    "observations.critic": "observation",
    "terminations": "termination",
    "rewards": "reward",
    "metrics": "metric",
    "events": "event",
    "curricula": "curriculum",
}
REQUIRED = inspect.Parameter.empty
Index = Callable[[Pass], slice | Tensor]


class Builder:
    """Collects what the terms of one task need."""

    def __init__(self, spec: TaskSpec, scene: Scene) -> None:
        self.spec, self.scene, self.dt = spec, scene, spec.physics.control_dt
        groups = {**dict(spec), **{f"observations.{k}": v for k, v in spec.observations}}
        self.entries: dict[str, Entry] = {
            f"{section}.{name}": entry for section in SECTIONS for name, entry in groups[section].items()
        }
        self.nodes: dict[str, Node] = {}  # each after the nodes that it reads
        self.slots: dict[str, Slot] = {}
        self.frames: list[int] = []
        self.contacts: list[int] = []
        self.written: dict[str, set[str]] = defaultdict(set)  # buffer -> when events write it
        self.wanted: dict[str, str] = {}  # slots that some other term must declare -> who reads
        self._draws: dict[str, list[Tensor]] = defaultdict(list)
        self._open: list[str] = []

    def entry(self, path: str, where: str = "") -> Node:
        if path not in self.entries:
            raise unknown("entry", path, self.entries, where)
        entry = self.entries[path]
        section = next(name for name in SECTIONS if path.startswith(f"{name}."))
        term = find(SECTIONS[section], entry.term or path[len(section) + 1 :], path)
        params = entry.model_extra or {}
        for key in params.keys() - term.keys:
            raise unknown("key", key, [*sorted(term.keys), *type(entry).model_fields], path)
        return self.node(path, term, params, path)

    def node(self, path: str, term: Term, params: Mapping[str, Any], where: str) -> Node:
        if path in self._open:
            cycle = " -> ".join([*self._open[self._open.index(path) :], path])
            raise SurefootError(f"these terms read each other in a cycle: {cycle}")
        if path not in self.nodes:
            self._open.append(path)
            self.nodes[path] = Binding(self, Node(path, term), params, where).bind()
            self._open.pop()
        return self.nodes[path]

    def constant(self, name: str, value: Any) -> Callable[[Pass], Tensor]:
        array = np.asarray(value)
        tensor = torch.as_tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None)
        self.slots[name] = Slot(tensor, per_env=False, resets=False, learned=False)
        return lambda run: run.buffers[name]

    def index(self, indices: list[int]) -> Index:
        """A slice where the indices are consecutive, since that copies nothing."""
        start, stop = indices[0], indices[-1] + 1
        if indices == list(range(start, stop)):
            return lambda run: slice(start, stop)
        return self.constant(f"index.{indices}", indices)

    def draws(self, block: str, sizes: dict[str, int]) -> Callable[[Pass], Tensor]:
        """Uniform draws keyed by these names, side by side."""
        start, size = sum(map(len, self._draws[block])), sum(sizes.values())
        self._draws[block] += [rng.keys(name, range(count)) for name, count in sizes.items()]
        self.constant(f"keys.{block}", torch.cat(self._draws[block]).numpy())
        return lambda run: run.uniform(block, start, size)


class Binding:
    """What a marker may ask for while its term is being bound."""

    def __init__(self, builder: Builder, node: Node, params: Mapping[str, Any], where: str) -> None:
        self.builder, self.node, self.params, self.where = builder, node, params, where
        self.scene = builder.scene
        self.when: str | None = getattr(builder.entries.get(node.path), "when", None)

    def bind(self) -> Node:
        for name, default in self.node.term.inputs.items():
            if isinstance(default, Input):
                self.node.ports[name] = default.bind(self, name)
            else:
                hint = self.node.term.function.__annotations__.get(name)
                if default is REQUIRED and hint in (Tensor, "Tensor"):
                    raise self.error(f"say what {name!r} is with a default, such as `= q.joint_pos()`")
                self.node.ports[name] = fixed(self.setting(name, default, hint))
        if self.node.stateful and self.node.term.kind == "observation":
            raise self.error("an observation cannot keep state; move that into a @derived term")
        self.node.stored = self.node.term.kind == "command"
        return self.node

    def error(self, message: str) -> SurefootError:
        return SurefootError(f"{self.where} ({self.node.term.name}): {message}")

    def setting(self, key: str, default: Any, hint: Any = None) -> Any:
        value = self.params.get(key, default)
        if value is REQUIRED:
            raise self.error(f"the task must set {key!r}")
        if hint is None and isinstance(default, bool | int | float | str):
            hint = type(default)
        if key in self.params and hint is not None and not isinstance(hint, str):
            try:
                value = TypeAdapter(hint, config=ConfigDict(allow_inf_nan=False)).validate_python(value)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise SurefootError(f"{self.where}.{key}: {problem}; got {value!r}") from None
        self.node.settings[key] = value
        return value

    def select(self, key: str, what: str) -> list[int]:
        """The joints or frames under a key: the entry's own selector, else the robot's group."""
        groups = self.scene.groups
        selector = self.params.get(key, groups.get(key))
        if selector is None:
            raise self.error(f"say which {what}s are {key!r}, here or under robot.groups")
        if isinstance(selector, str):
            selector = groups.get(selector, selector)
        names = self.scene.joints if what == "joint" else self.scene.frames
        where = f"{self.where}.{key}" if key in self.params else f"robot.groups.{key}"
        indices = select(selector, names, what, where)
        self.node.settings[key] = [names[i] for i in indices]
        return indices

    def names(self, key: str) -> list[str]:
        """The selection that an earlier argument made under this key."""
        if key not in self.node.settings:
            self.select(key, "joint" if key == "joints" else "body")
        return list(self.node.settings[key])

    def shape(self, axes: tuple[int | str, ...]) -> tuple[int, ...]:
        """An axis is a size, the key of a selector, or the dotted name of a table."""
        return tuple(
            a if isinstance(a, int) else len(self.table(a) if "." in a else self.names(a)) for a in axes
        )

    def table(self, name: str) -> np.ndarray:
        if name not in self.scene.source.tables:
            raise self.error(f"it needs task.{name.partition('.')[0]}, which this task does not set")
        return self.scene.source.tables[name]

    def read(self, source: Node) -> Port:
        source.stored |= source.stateful
        self.node.sources.append(source)
        # A robot is handed its commands, but computes one without state, such as a clock, itself.
        if source.term.kind != "command" or not source.stateful:
            self.node.privileged |= source.privileged
            self.node.settings = source.settings | self.node.settings
        return Port(lambda run: run.output(source))


def fixed(value: Any) -> Port:
    return Port(lambda run: value)
