"""FlashSAC's networks: batch-normalised residual trunks whose weights keep unit norms."""

import torch
from torch import Tensor
from torch.nn import functional

from surefoot.learn.flat import Weights, orthogonal
from surefoot.runs.policy import OPERATIONS

MOMENTUM, EPSILON = 0.01, 1e-5


class Resnet:
    """The layout of one network. Weights and running statistics are passed in."""

    def __init__(self, name: str, inputs: int, width: int, blocks: int, outputs: int) -> None:
        self.name, self._blocks = name, blocks
        self._linears = {"embed": (width, inputs), "head": (outputs, width)}
        self._norms = {"input": inputs}
        for block in range(blocks):
            self._linears |= {f"up{block}": (4 * width, width), f"down{block}": (width, 4 * width)}
            self._norms |= {f"up{block}": 4 * width, f"down{block}": width}

    def initial(self, generator: torch.Generator) -> tuple[Weights, Weights]:
        """Weights, and each norm's running mean and variance."""
        name, (outputs, width) = self.name, self._linears["head"]
        weights = {
            f"{name}.{key}": orthogonal(*shape, 1.0, generator) for key, shape in self._linears.items()
        }
        weights |= {
            f"{name}.{key}.norm": torch.stack([torch.ones(n), torch.zeros(n)])
            for key, n in self._norms.items()
        }
        weights |= {f"{name}.rms": torch.ones(width), f"{name}.bias": torch.zeros(outputs)}
        self.project(weights)
        return weights, {
            f"{name}.{key}": torch.stack([torch.zeros(n), torch.ones(n)]) for key, n in self._norms.items()
        }

    def project(self, weights: Weights) -> None:
        """Rows to norm 1; each norm's scale and shift, together, to the root of its width."""
        for key in self._linears:
            rows = weights[f"{self.name}.{key}"]
            rows /= rows.norm(dim=1, keepdim=True).clamp(min=1e-8)
        for key in [*(f"{key}.norm" for key in self._norms), "rms"]:
            values = weights[f"{self.name}.{key}"]
            values *= values.shape[-1] ** 0.5 / values.norm().clamp(min=1e-8)

    def __call__(
        self, weights: Weights, running: Weights, x: Tensor, train: bool, dtype: torch.dtype
    ) -> Tensor:
        def norm(key: str, x: Tensor) -> Tensor:
            statistics, (scale, shift) = (
                running[f"{self.name}.{key}"],
                weights[f"{self.name}.{key}.norm"].unbind(),
            )
            return functional.batch_norm(
                x, statistics[0], statistics[1], scale, shift, train, MOMENTUM, EPSILON
            )

        def linear(key: str, x: Tensor) -> Tensor:
            return functional.linear(x, weights[f"{self.name}.{key}"].to(x.dtype))

        x = linear("embed", norm("input", x).to(dtype))
        for block in range(self._blocks):
            inner = norm(f"up{block}", linear(f"up{block}", x)).relu()
            x = x + norm(f"down{block}", linear(f"down{block}", inner)).relu()
        x = OPERATIONS["rms_norm"](x.float()) * weights[f"{self.name}.rms"]
        return linear("head", x) + weights[f"{self.name}.bias"]

    def layers(self, weights: Weights, running: Weights, outputs: int) -> list[tuple[str, list[Tensor]]]:
        """The network under its running statistics, up to its first `outputs` outputs."""

        def affine(key: str) -> list[Tensor]:
            (mean, variance), (scale, shift) = (
                running[f"{self.name}.{key}"],
                weights[f"{self.name}.{key}.norm"],
            )
            scale = scale / (variance + EPSILON).sqrt()
            return [scale, shift - mean * scale]

        embed = weights[f"{self.name}.embed"]
        layers = [("affine", affine("input")), ("linear", [embed, embed.new_zeros(len(embed))])]
        for block in range(self._blocks):
            layers.append(("keep", []))
            for key in (f"up{block}", f"down{block}"):
                scale, shift = affine(key)
                layers += [("linear", [weights[f"{self.name}.{key}"] * scale[:, None], shift]), ("relu", [])]
            layers.append(("add", []))
        head, rms, bias = (weights[f"{self.name}.{key}"] for key in ("head", "rms", "bias"))
        return [*layers, ("rms_norm", []), ("linear", [(head * rms)[:outputs], bias[:outputs]])]
