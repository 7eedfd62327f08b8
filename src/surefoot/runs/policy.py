"""A trained actor as a list of layers, free of the learner that made it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

RMS_EPSILON = 1e-6
# Each takes the running vector, then the layer's tensors. "keep" and "add" make a skip connection.
OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "affine": lambda x, scale, shift: x * scale + shift,
    "linear": functional.linear,
    "silu": functional.silu,
    "elu": functional.elu,
    "relu": functional.relu,
    "tanh": torch.tanh,
    "rms_norm": lambda x: functional.rms_norm(x, x.shape[-1:], eps=RMS_EPSILON),
}


@dataclass(frozen=True)
class Policy:
    """Raw actor observations to mean actions."""

    layers: list[tuple[str, list[Tensor]]]

    def __call__(self, obs: Tensor) -> Tensor:
        x = kept = obs
        for operation, tensors in self.layers:
            if operation == "keep":
                kept = x
            else:
                x = x + kept if operation == "add" else OPERATIONS[operation](x, *tensors)
        return x

    def to(self, device: torch.device | str) -> "Policy":
        return Policy([(name, [t.detach().to(device, copy=True) for t in ts]) for name, ts in self.layers])

    @property
    def sizes(self) -> tuple[int, int]:
        weights = [tensors[0] for operation, tensors in self.layers if operation == "linear"]
        return weights[0].shape[1], weights[-1].shape[0]
