"""PPO's actor and critic: plain MLPs, optionally with left-right symmetry built into the weights.

Hidden units come in mirror pairs. Weights start symmetric and gradients are made symmetric, so
f(mirror x) = mirror f(x) holds throughout, at no cost per sample.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from surefoot.learn.flat import Weights, orthogonal
from surefoot.runs.policy import OPERATIONS
from surefoot.task.symmetry import Reflection


def initial(name: str, sizes: list[int], last_gain: float, generator: torch.Generator) -> Weights:
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        gain = last_gain if layer == len(sizes) - 2 else 2**0.5
        weights[f"{name}.{layer}.weight"] = orthogonal(outputs, inputs, gain, generator)
        weights[f"{name}.{layer}.bias"] = torch.zeros(outputs)
    return weights


def forward(weights: Weights, name: str, x: Tensor, depth: int, activation: str) -> Tensor:
    """Hidden layers compute in the dtype of `x`; the last one always in float32."""
    for layer in range(depth + 1):
        if layer == depth:
            x = x.float()
        x = linear(x, *(weights[f"{name}.{layer}.{part}"].to(x.dtype) for part in ("weight", "bias")))
        if layer < depth:
            x = OPERATIONS[activation](x)
    return x


def mirror_map(
    positions: Weights, name: str, inputs: Reflection, hidden: list[int], outputs: Reflection
) -> Weights:
    """Given each weight's position counted from 1, the signed position of its mirror image."""
    pairs = [Reflection(np.arange(size)[::-1].copy(), np.ones(size)) for size in hidden]
    mapped = {}
    for layer, (before, after) in enumerate(pairwise([inputs, *pairs, outputs])):
        weight, bias = (f"{name}.{layer}.{part}" for part in ("weight", "bias"))
        signs = torch.tensor(np.outer(after.signs, before.signs)).long()
        mapped[weight] = positions[weight][after.order][:, before.order] * signs
        mapped[bias] = positions[bias][after.order] * torch.tensor(after.signs).long()
    return mapped
