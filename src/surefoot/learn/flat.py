"""A network's weights as one vector, so that a step, a clip or a reduction is one operation."""

import torch
from torch import Tensor

Weights = dict[str, Tensor]


class Flat:
    """Weights and their Adam state. The learning rate is a tensor, so graphs see it change."""

    def __init__(self, weights: Weights, learning_rate: float, device: torch.device) -> None:
        self._shapes = {name: weight.shape for name, weight in weights.items()}
        self._sizes = [weight.numel() for weight in weights.values()]
        self.values = self.pack(weights).to(device).requires_grad_()
        self.learning_rate = torch.tensor(learning_rate, device=device)
        self.steps = torch.zeros((), device=device)
        self._mean, self._square = torch.zeros_like(self.values), torch.zeros_like(self.values)

    def pack(self, weights: Weights) -> Tensor:
        return torch.cat([weights[name].flatten() for name in self._shapes])

    def views(self, vector: Tensor) -> Weights:
        parts = zip(self._shapes.items(), vector.split(self._sizes), strict=True)
        return {name: part.view(shape) for (name, shape), part in parts}

    def step(self, gradient: Tensor) -> None:
        self.steps.add_(1)
        self._mean.lerp_(gradient, 0.1)
        self._square.lerp_(gradient.square(), 0.001)
        spread = (self._square / (1 - 0.999**self.steps)).sqrt() + 1e-8
        self.values.detach().sub_(self._mean / spread * (self.learning_rate / (1 - 0.9**self.steps)))

    def state_dict(self, prefix: str) -> dict[str, Tensor]:
        adam = {"mean": self._mean, "square": self._square, "steps": self.steps, "rate": self.learning_rate}
        weights = {f"weights.{prefix}{name}": view for name, view in self.views(self.values.detach()).items()}
        return weights | {f"adam.{prefix}{name}": value for name, value in adam.items()}


def orthogonal(rows: int, columns: int, gain: float, generator: torch.Generator) -> Tensor:
    return torch.nn.init.orthogonal_(torch.empty(rows, columns), gain, generator)


def compute_dtype(bf16: bool | str, device: torch.device) -> torch.dtype:
    """bf16 is faster only on hardware that has instructions for it."""
    if bf16 == "auto":
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if device.type == "cuda" else native
    return torch.bfloat16 if bf16 else torch.float32
