"""Runs every term once on a small batch, watching each tensor operation that it makes."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode

from surefoot.core.errors import SurefootError, first_line
from surefoot.task.graph import Node, Pass

BATCH = 37  # unlike any other axis, so that a missing env axis shows
_HOST_READS = (Tensor.tolist, Tensor.numpy, Tensor.cpu, Tensor.__array__)
_HOST_READ = (
    "it reads a tensor's value on the host (`if tensor`, .item(), float(), numpy); "
    "use torch.where or multiply by a mask"
)
_DYNAMIC = "a shape depends on the data (x[mask], nonzero, unique); use torch.where or a masked sum"


class RuleError(Exception):
    pass


class _PythonRules(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in _HOST_READS:
            raise RuleError(_HOST_READ)
        if func in _device_constructors() and "device" not in kwargs:
            raise RuleError(f"torch.{func.__name__} makes a tensor on the CPU; pass device= or use param()")
        return func(*args, **kwargs)


class _OperatorRules(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # spares every launch the import of dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise RuleError("it draws from torch's global generator; declare uniform() or normal()")
        if torch.Tag.data_dependent_output in func.tags:
            raise RuleError(_HOST_READ)
        if name in ("index", "index_put", "index_put_"):
            masked = any(i is not None and i.dtype == torch.bool for i in args[1])
            if masked and (name == "index" or args[2].numel() > 1):
                raise RuleError(_DYNAMIC)
        elif torch.Tag.dynamic_output_shape in func.tags:
            raise RuleError(_DYNAMIC)
        return func(*args, **(kwargs or {}))


def dry_run(node: Node, run: Pass, watched: bool = True) -> Any:
    """The node's output, once its operations and its shape are found to keep the rules."""
    arguments = {name: port.read(run) for name, port in node.ports.items()}
    arguments = {k: v.clone() if node.ports[k].editable else v for k, v in arguments.items()}
    fixed = {
        k: v._version for k, v in arguments.items() if isinstance(v, Tensor) and not node.ports[k].editable
    }
    try:
        if not watched:
            return node.term.function(**arguments)
        with _PythonRules(), _OperatorRules():  # type: ignore[no-untyped-call]
            result = node.term.function(**arguments)
        for name, version in fixed.items():
            if arguments[name]._version != version:
                raise RuleError(f"it edits {name!r} in place; declare that as state() or write()")
        _check_output(node, result)
    except Exception as error:
        cause = (
            first_line(error)
            if isinstance(error, RuleError)
            else f"{type(error).__name__}: {first_line(error)}"
        )
        raise SurefootError(f"{node.path} ({node.term.name}): {cause}") from error
    return result


def _check_output(node: Node, result: Any) -> None:
    kind = node.term.kind
    if kind in ("event", "curriculum"):
        if result is not None:
            raise RuleError("its result would be ignored; edit a write() or state() argument in place")
        if not any(port.editable for port in node.ports.values()):
            raise RuleError("it can change nothing; declare a write(), state() or tunable() argument")
        return
    several = isinstance(result, tuple) and (kind == "metric" or (kind == "derived" and not node.stored))
    for part in result if several else [result]:
        if not isinstance(part, Tensor):
            raise RuleError(f"it must return a tensor, not {type(part).__name__}")
        shape = ("envs" if size == BATCH else str(size) for size in part.shape)
        got = f"not ({', '.join(shape)})"
        if kind in ("reward", "termination", "metric") and part.shape != (BATCH,):
            raise RuleError(f"it must return one value per env, {got}; sum over the other axes")
        if kind == "action" and part.shape != (BATCH, len(node.settings.get("joints", ()))):
            raise RuleError(f"it must read q.scaled_action() and return (envs, joints), {got}")
        if part.shape[:1] != (BATCH,) and (kind != "derived" or node.stored):
            raise RuleError(f"the first axis of its result must be the envs, {got}")
        if kind == "termination" and part.dtype != torch.bool:
            raise RuleError("it must return booleans, such as `height < 0.3`")
