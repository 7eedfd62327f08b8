"""Keyed random numbers: a draw is a hash of (seed, name, component, env id, counter).

The hash is SplitMix64's mixer in wrapping int64 arithmetic, so every device gives the same bits.
"""

import hashlib
from collections.abc import Iterable

import torch
from torch import Tensor

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_FIRST = 0xBF58476D1CE4E5B9 - 2**64
_SECOND = 0x94D049BB133111EB - 2**64


def _mix(x: Tensor) -> Tensor:
    # The masks turn int64's arithmetic shifts into logical ones.
    x = (x ^ ((x >> 30) & (2**34 - 1))) * _FIRST
    return (x ^ ((x >> 27) & (2**37 - 1))) * _SECOND


def keys(name: str, indices: Iterable[int]) -> Tensor:
    """One key per index, for the components of a term or for envs under a seed."""
    base = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little", signed=True)
    return _mix(torch.tensor(list(indices), dtype=torch.int64) * _GOLDEN + base)


def rows(env_keys: Tensor, counter: Tensor) -> Tensor:
    """(envs, 1) hashes, which all draws under this counter share."""
    return _mix(env_keys + counter * _GOLDEN)[:, None]


def bits(rows: Tensor, component_keys: Tensor) -> Tensor:
    """(envs, components) hashes."""
    return _mix(rows ^ component_keys)


def uniform(rows: Tensor, component_keys: Tensor) -> Tensor:
    """(envs, components) numbers strictly between 0 and 1."""
    top = bits(rows, component_keys) >> 41
    return top.float() * 2.0**-23 + (0.5 + 2.0**-24)


def to_normal(unit: Tensor) -> Tensor:
    return torch.erfinv(2 * unit - 1) * 2**0.5


class Stream:
    """A sequence of (rows, size) draws whose whole state is one counter."""

    def __init__(self, name: str, ids: range, size: int, device: torch.device) -> None:
        self._keys = keys(f"{name}/rows", ids).to(device)
        self._components = keys(name, range(size)).to(device)
        self.counter = torch.zeros((), dtype=torch.int64, device=device)

    def uniform(self) -> Tensor:
        return uniform(self._next(), self._components)

    def normal(self) -> Tensor:
        return to_normal(self.uniform())

    def permutations(self) -> Tensor:
        """One random order of range(size) per row."""
        return bits(self._next(), self._components).argsort()

    def _next(self) -> Tensor:
        return rows(self._keys, self.counter.add_(1))
