"""Terms: pure torch functions, registered by name under a manager."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

from surefoot.core.errors import SurefootError, unknown

if TYPE_CHECKING:
    from surefoot.task.binding import Binding
    from surefoot.task.graph import Port

Function = TypeVar("Function", bound=Callable[..., Any])
REVERSED = "reversed"


@dataclass(frozen=True)
class Input:
    """The default of a term's argument: it says what the argument is."""

    bind: "Callable[[Binding, str], Port]"
    keys: frozenset[str] = frozenset()  # what a task file may set to change it
    named: bool = False  # a task file sets it under the argument's own name


@dataclass(frozen=True)
class Term:
    kind: str
    function: Callable[..., Any]
    inputs: dict[str, Any]  # argument -> an Input, or a plain default
    # Observations: the signs that a left-right reflection gives the last axis, and what the first
    # axis runs over: a selector's key, or REVERSED for a grid.
    mirror: tuple[int, ...] | None = None
    over: str | None = None
    truncates: bool = False  # terminations: the episode was cut short, it did not fail
    control: str = "position"  # actions: what the motors must take

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def keys(self) -> frozenset[str]:
        """Everything that a task file may set."""
        marked = [(name, v) for name, v in self.inputs.items() if isinstance(v, Input)]
        plain = self.inputs.keys() - {name for name, marker in marked if not marker.named}
        return frozenset(plain).union(*(marker.keys for _, marker in marked))


REGISTRY: dict[str, dict[str, Term]] = {}


class Manager:
    """The decorator for one kind of term, used bare or with the options of `Term`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        REGISTRY[kind] = {}

    @overload
    def __call__(self, function: Function, /) -> Function: ...

    @overload
    def __call__(self, /, **options: Any) -> Callable[[Function], Function]: ...

    def __call__(self, function: Any = None, /, **options: Any) -> Any:
        if function is None:
            return lambda function: self._register(function, options)
        return self._register(function, options)

    def _register(self, function: Any, options: dict[str, Any]) -> Any:
        inputs = {name: p.default for name, p in inspect.signature(function).parameters.items()}
        term = Term(self.kind, function, inputs, **options)
        known = REGISTRY[self.kind].get(term.name)
        if known and known.function.__module__ != function.__module__:
            raise SurefootError(
                f"the {self.kind} term {term.name!r} already exists in "
                f"{known.function.__module__}; give yours another name"
            )
        REGISTRY[self.kind][term.name] = function.term = term
        return function


def find(kind: str, name: str, where: str) -> Term:
    if name not in REGISTRY[kind]:
        error = unknown(f"{kind} term", name, REGISTRY[kind], where)
        raise SurefootError(f"{error} (your own terms need --terms FILE.py)")
    return REGISTRY[kind][name]


action = Manager("action")
observation = Manager("observation")
reward = Manager("reward")
termination = Manager("termination")
command = Manager("command")
event = Manager("event")
curriculum = Manager("curriculum")
metric = Manager("metric")
derived = Manager("derived")
