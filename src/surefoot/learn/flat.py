"""A network's weights as one vector, so that a step, a clip or a reduction is one operation."""

from collections.abc import Collection

import torch
from torch import Tensor

Weights = dict[str, Tensor]
MUON_RMS = 0.3  # of a direction's entries, about that of Adam's, so that both share a learning rate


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

    def adam(self, gradient: Tensor) -> Tensor:
        """Take in a gradient, and return the direction to `move` against."""
        self.steps.add_(1)
        self._mean.lerp_(gradient, 0.1)
        self._square.lerp_(gradient.square(), 0.001)
        spread = (self._square / (1 - 0.999**self.steps)).sqrt() + 1e-8
        return self._mean / (spread * (1 - 0.9**self.steps))

    def muon(self, gradient: Tensor, matrices: Collection[str], dtype: torch.dtype) -> Tensor:
        """As `adam`, but these matrices follow their Nesterov momentum, made orthogonal."""
        direction = self.views(self.adam(gradient))
        momentum = self.views(gradient.lerp(self._mean, 0.9))
        for name in matrices:
            size = MUON_RMS * max(self._shapes[name]) ** 0.5
            direction[name] = orthogonalised(momentum[name], dtype) * size
        return self.pack(direction)

    def move(self, direction: Tensor) -> None:
        self.values.detach().sub_(direction * self.learning_rate)

    def state_dict(self, prefix: str) -> dict[str, Tensor]:
        adam = {"mean": self._mean, "square": self._square, "steps": self.steps, "rate": self.learning_rate}
        weights = {f"weights.{prefix}{name}": view for name, view in self.views(self.values.detach()).items()}
        return weights | {f"adam.{prefix}{name}": value for name, value in adam.items()}


def orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Its singular values brought near 1, by Newton-Schulz steps with Keller Jordan's coefficients."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    x = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


def orthogonal(rows: int, columns: int, gain: float, generator: torch.Generator) -> Tensor:
    return torch.nn.init.orthogonal_(torch.empty(rows, columns), gain, generator)


def compute_dtype(bf16: bool | str, device: torch.device) -> torch.dtype:
    """bf16 is faster only on hardware that has instructions for it."""
    if bf16 == "auto":
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if device.type == "cuda" else native
    return torch.bfloat16 if bf16 else torch.float32
