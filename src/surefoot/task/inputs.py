"""Markers for a term's arguments, other than physical quantities."""

import math
from collections.abc import Callable
from types import GenericAlias
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surefoot.core import rng
from surefoot.core.errors import unknown
from surefoot.core.selectors import spread
from surefoot.task.binding import REQUIRED, Binding
from surefoot.task.graph import Pass, Port, Slot
from surefoot.task.spec import Seconds, Span
from surefoot.task.term import Input

Axis = int | str  # a size, the key of a selector, or a table's name
_NUMBERS = float | list[float] | list[list[float]]


def _selectors(axes: tuple[Axis, ...]) -> frozenset[str]:
    return frozenset(axis for axis in axes if isinstance(axis, str) and "." not in axis)


def param(default: Any = REQUIRED, per: str | None = None) -> Any:
    """Numbers in a device tensor, which a curriculum may change.

    With `per`, there is one for each name of that selector, and a task may give a table of patterns.
    """

    def bind(site: Binding, name: str) -> Port:
        if per is not None:
            value = site.setting(name, default, float | dict[str, float])
            table = value if isinstance(value, dict) else {".*": value}
            rest = default if isinstance(default, int | float) else 0.0
            value = spread(table, site.names(per), rest, "name", f"{site.where}.{name}")
        elif isinstance(default, tuple):
            sized = GenericAlias(tuple, (float,) * len(default))
            value = site.setting(name, default, Span if len(default) == 2 else sized)
        else:
            value = site.setting(name, default, float if default is not REQUIRED else _NUMBERS)
        if isinstance(value, list) and len({np.shape(row) for row in value}) != 1:
            raise site.error(f"{name} needs rows of one length")
        site.node.settings[name] = value
        return Port(site.builder.constant(f"{site.node.path}.{name}", np.array(value, float)))

    return Input(bind, frozenset([per] if per else []), named=True)


def state(
    *shape: Axis,
    initial: float = 0.0,
    dtype: torch.dtype = torch.float32,
    keep: bool = False,
    shared: bool = False,
    name: str | None = None,
) -> Any:
    """Memory that the term edits in place. The runtime resets and checkpoints it.

    It has one row per env unless `shared`, survives episodes if `keep` or `shared`, and other terms
    can `read` it if it has a `name`.
    """

    def bind(site: Binding, argument: str) -> Port:
        key = f"state.{name}" if name else f"{site.node.path}.{argument}"
        value = torch.full(site.shape(shape), initial, dtype=dtype)
        site.builder.slots[key] = Slot(value, per_env=not shared, resets=not (keep or shared))
        site.node.stateful = True
        if shared and site.node.term.kind in ("event", "command"):
            raise site.error("it runs for some envs only, so it cannot own shared state; use a curriculum")
        return Port(
            lambda run: run.buffers[key],
            lambda run, edited: run.store(run.buffers[key], edited),
            editable=True,
        )

    return Input(bind, _selectors(shape))


def read(name: str) -> Any:
    """The state that another term declares under this name."""

    def bind(site: Binding, _: str) -> Port:
        key = f"state.{name}"
        site.builder.wanted[key] = site.where
        return Port(lambda run: run.buffers[key])

    return Input(bind)


def use(source: Callable[..., Any] | str, key: str | None = None) -> Any:
    """Another term's output: a @derived function, or an entry such as "commands.twist".

    A task may point an entry somewhere else under `key`.
    """
    if isinstance(source, str):

        def bind_entry(site: Binding, _: str) -> Port:
            path = site.setting(key, source) if key else source
            node = site.builder.entry(path, site.where)
            if node.term.kind in ("event", "curriculum", "action"):
                raise site.error(f"{path} has no output to read")
            return site.read(node)

        return Input(bind_entry, frozenset([key] if key else []))
    term = source.term  # type: ignore[attr-defined]

    def bind(site: Binding, _: str) -> Port:
        params = {key: site.params[key] for key in sorted(term.keys & site.params.keys())}
        path = f"{term.kind}.{term.name}{params or ''}"
        return site.read(site.builder.node(path, term, params, site.where))

    return Input(bind, term.keys)


def tunable(key: str = "target") -> Any:
    """For curricula: the parameter that the task names under `key`, such as rewards.x.weight."""

    def bind(site: Binding, _: str) -> Port:
        target, builder = site.setting(key, REQUIRED, str), site.builder
        if site.node.term.kind != "curriculum":
            raise site.error("only a curriculum may change a parameter")
        rewards = [f"rewards.{name}.weight" for name in builder.spec.rewards]
        params = [name for name, slot in builder.slots.items() if not slot.learned]
        known = rewards + [name for name in params if name.rpartition(".")[0] in builder.entries]
        if target not in known:
            raise unknown("parameter", target, known, f"{site.where}.{key}")
        slot = "reward_weights" if target in rewards else target
        builder.slots[slot] = Slot(builder.slots[slot].initial, per_env=False, resets=False)
        site.node.stateful = True
        if target in rewards:
            row = rewards.index(target)
            return Port(lambda run: run.buffers[slot][row], editable=True)
        return Port(lambda run: run.buffers[slot], editable=True)

    return Input(bind, frozenset([key]))


def table(name: str) -> Any:
    """An array that came with the scene, such as a motion clip's joint positions."""

    def bind(site: Binding, _: str) -> Port:
        return Port(site.builder.constant(f"table.{name}", site.table(name)))

    return Input(bind)


def _draw(shape: tuple[Axis, ...], transform: Callable[[Tensor], Tensor]) -> Any:
    def bind(site: Binding, name: str) -> Port:
        sizes = site.shape(shape)
        block = site.when or site.node.term.kind
        flat = site.builder.draws(block, {f"{site.node.path}.{name}": math.prod(sizes)})
        return Port(lambda run: transform(flat(run)).reshape(-1, *sizes))

    return Input(bind, _selectors(shape))


def uniform(*shape: Axis) -> Any:
    """A fresh draw per env and step, between 0 and 1."""
    return _draw(shape, lambda unit: unit)


def normal(*shape: Axis) -> Any:
    """A fresh draw per env and step, from the standard normal distribution."""
    return _draw(shape, rng.to_normal)


def timer(default: tuple[float, float]) -> Any:
    """True at an episode's start, then after each random wait; a task sets `every: [low, high]`."""

    def bind(site: Binding, _: str) -> Port:
        site.setting("every", default, Seconds)
        every = site.builder.constant(f"{site.node.path}.every", site.node.settings["every"])
        site.node.stateful = True
        return Port(countdown(site, every))

    return Input(bind, frozenset(["every"]))


def countdown(site: Binding, every: Callable[[Pass], Tensor]) -> Callable[[Pass], Tensor]:
    key, dt = f"{site.node.path}.due", site.builder.dt
    site.builder.slots[key] = Slot(torch.tensor(0))
    draw = site.builder.draws(site.when or site.node.term.kind, {key: 1})

    def due(run: Pass) -> Tensor:
        step, deadline = run.buffers["episode_step"], run.buffers[key]
        wait = (between(every(run), draw(run)[:, 0]) / dt).round().long()
        ringing = step >= deadline
        run.store(deadline, torch.where(ringing, step + wait, deadline))
        return ringing

    return due


def between(span: Tensor | tuple[float, float], unit: Tensor) -> Tensor:
    """Stretch a uniform draw over [low, high]."""
    return span[0] + (span[1] - span[0]) * unit
