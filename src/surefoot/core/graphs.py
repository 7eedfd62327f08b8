"""How a piece of tensor code runs: eagerly, traced whole, or fused and captured on CUDA."""

import types
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])
WARM_UP_CALLS = 3
COMPILERS = {"cuda": "inductor"}  # torch.compile's back end by device; elsewhere it only traces


@dataclass(frozen=True)
class Execution:
    device: torch.device
    traced: bool = False  # code has no host branch and is compiled as one graph

    @property
    def captured(self) -> bool:
        return self.traced and self.device.type == "cuda"

    def acting(self) -> AbstractContextManager[Any]:
        """For code without gradients. Eager operations cost less in inference mode."""
        return nullcontext() if self.traced else torch.inference_mode()

    def fuse(self, function: Function) -> Function:
        """On a CPU, tracing proves that the code is one graph and needs no C++ compiler."""
        if not self.traced:
            return function
        backend = COMPILERS.get(self.device.type, "eager")
        return torch.compile(_own_code(function), fullgraph=True, dynamic=False, backend=backend)  # type: ignore[return-value]

    def graph(
        self, function: Callable[[], None], state: Callable[[], Iterable[Tensor]]
    ) -> Callable[[], None]:
        """A replay of `function`. Warming it up must change only `state`, which is restored."""
        return CudaGraph(function, state) if self.captured else function

    def stage(
        self, function: Callable[[], None], state: Callable[[], Iterable[Tensor]]
    ) -> Callable[[], None]:
        return self.graph(self.fuse(function), state)


class CudaGraph:
    """Captured at its first call, then replayed on the current stream."""

    def __init__(self, function: Callable[[], None], state: Callable[[], Iterable[Tensor]]) -> None:
        self._function, self._state = function, state
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._graph is None:
            self._graph = self._capture()
        self._graph.replay()

    def _capture(self) -> torch.cuda.CUDAGraph:
        graph, stream = torch.cuda.CUDAGraph(), side_stream()
        warm_up(self._function, self._state)
        with torch.cuda.graph(graph, stream=stream):
            self._function()
        return graph


def warm_up(function: Callable[[], None], state: Callable[[], Iterable[Tensor]]) -> None:
    """Compile and load kernels, which cannot happen during a capture, and undo the calls."""
    saved = [(tensor.detach(), tensor.detach().clone()) for tensor in state()]
    for _ in range(WARM_UP_CALLS):
        function()
        for tensor, value in saved:
            tensor.copy_(value)


def resolve(device: torch.device | str) -> torch.device:
    """With its index, as tensors report it: "cuda" and "cuda:0" do not compare equal."""
    return torch.empty(0, device=device).device


def side_stream() -> torch.cuda.Stream:
    """Make a stream that can be captured the current one; the default stream cannot be."""
    if torch.cuda.current_stream() == torch.cuda.default_stream():
        torch.cuda.synchronize()
        torch.cuda.set_stream(torch.cuda.Stream())
    return torch.cuda.current_stream()


def _own_code(function: Any) -> Any:
    """A copy with its own code object: torch limits the compilations per code object."""
    plain = getattr(function, "__func__", function)
    copy = types.FunctionType(
        plain.__code__.replace(), plain.__globals__, None, plain.__defaults__, plain.__closure__
    )
    return copy if plain is function else types.MethodType(copy, function.__self__)
