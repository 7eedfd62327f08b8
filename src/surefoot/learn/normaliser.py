"""Running statistics of observations."""

import torch
from torch import Tensor

from surefoot.task.symmetry import Reflection


class Normaliser:
    """With a reflection, every sample counts together with its mirror image."""

    def __init__(self, size: int, reflection: Reflection | None, device: torch.device) -> None:
        self.totals = torch.zeros(3, size, dtype=torch.float64, device=device)  # of 1, x and x squared
        self.pending = torch.zeros_like(self.totals)
        self.affine = torch.stack([torch.ones(size), torch.zeros(size)]).to(device)  # scale, shift
        self.mirror = reflection and [
            torch.tensor(v, device=device) for v in (reflection.order, reflection.signs)
        ]

    def __call__(self, x: Tensor) -> Tensor:
        return x * self.affine[0] + self.affine[1]

    def measure(self, x: Tensor, weight: Tensor) -> None:
        """Fill `pending`, which ranks average before `absorb`."""
        share = weight / weight.sum().clamp(min=1)
        mean = (x * share[:, None]).sum(0)
        variance = ((x - mean).square() * share[:, None]).sum(0).double()
        moments = torch.stack([torch.ones_like(variance), mean.double(), variance + mean.double() ** 2])
        self.pending.copy_(moments * weight.sum())

    def absorb(self) -> None:
        self.totals += self.pending
        mean, square = self.totals[1:] / self.totals[0].clamp(min=1)
        if self.mirror:
            order, signs = self.mirror
            mean, square = (mean + signs * mean[order]) / 2, (square + square[order]) / 2
        scale = 1 / ((square - mean**2).clamp(min=0).sqrt() + 0.01)
        self.affine.copy_(torch.stack([scale, -mean * scale]))

    def hold(self, scale: Tensor, shift: Tensor) -> None:
        """Take over another network's normalisation, as if from so many samples that it stays."""
        mean, std = -shift.double() / scale, 1 / scale.double() - 0.01
        self.totals.copy_(1e12 * torch.stack([torch.ones_like(mean), mean, std**2 + mean**2]))
        self.affine.copy_(torch.stack([scale, shift]))
