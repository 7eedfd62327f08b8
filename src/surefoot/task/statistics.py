"""Weighted means that add up on the device and reach the host in one read."""

import torch
from torch import Tensor


class Statistics:
    def __init__(self, names: list[str], device: torch.device) -> None:
        self.names = names
        self.sums = torch.zeros(2, len(names), dtype=torch.float64, device=device)  # values, weights

    def add(self, first: str, values: Tensor, weights: Tensor) -> None:
        """Add (k, envs) values under `first` and the names after it. Weight 0 hides even a NaN."""
        start = self.names.index(first)
        weights = weights.expand_as(values)
        block = torch.stack([torch.where(weights > 0, values * weights, 0), weights.float()])
        self.sums[:, start : start + len(values)] += block.sum(-1)

    def means(self, sums: list[float]) -> dict[str, float]:
        """From a host copy of `sums`; names without any weight are left out."""
        pairs = zip(self.names, sums, sums[len(self.names) :], strict=False)
        return {name: value / weight for name, value, weight in pairs if weight > 0}
