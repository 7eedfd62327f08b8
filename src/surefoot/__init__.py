"""Surefoot trains legged robots by reinforcement learning. Names load when first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from surefoot.config.build import make
    from surefoot.core import quat
    from surefoot.core.errors import SurefootError
    from surefoot.task import quantities as q
    from surefoot.task.inputs import between, normal, param, read, state, table, timer, tunable, uniform, use
    from surefoot.task.quantities import write
    from surefoot.task.spec import TaskSpec
    from surefoot.task.term import (
        action,
        command,
        curriculum,
        derived,
        event,
        metric,
        observation,
        reward,
        termination,
    )

_MODULES = {"q": "task.quantities", "quat": "core.quat"}
_HOMES = {
    "config.build": "make",
    "core.errors": "SurefootError",
    "task.inputs": "between normal param read state table timer tunable uniform use",
    "task.quantities": "write",
    "task.spec": "TaskSpec",
    "task.term": "action command curriculum derived event metric observation reward termination",
}
__all__ = [
    "SurefootError", "TaskSpec", "action", "between", "command", "curriculum", "derived", "event",
    "make", "metric", "normal", "observation", "param", "q", "quat", "read", "reward", "state",
    "table", "termination", "timer", "tunable", "uniform", "use", "write",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"surefoot.{_MODULES[name]}")
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"surefoot.{module}"), name)
    raise AttributeError(f"surefoot has no {name!r}")
