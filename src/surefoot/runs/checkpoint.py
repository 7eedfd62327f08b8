"""Checkpoints: one safetensors file, so that loading one runs no code. See docs/runs.md."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from surefoot.core import files
from surefoot.core.errors import SurefootError, first_line
from surefoot.runs.policy import Policy
from surefoot.scene.description import Source

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    abi: dict[str, Any]
    source: Source
    policy: Policy
    state: dict[str, Tensor] = field(default_factory=dict)  # the learner's and the env's
    progress: dict[str, Any] = field(default_factory=dict)  # iteration, elapsed_s, ranks
    terms: dict[str, str] = field(default_factory=dict)  # --terms file -> SHA-256

    def save(self, path: Path) -> None:
        tensors = {f"state.{name}": tensor for name, tensor in self.state.items()}
        for index, (_, parts) in enumerate(self.policy.layers):
            tensors |= {f"policy.{index}.{k}": tensor for k, tensor in enumerate(parts)}
        header = {name: getattr(self, name) for name in ("config", "abi", "progress", "terms")}
        layers = [(operation, len(parts)) for operation, parts in self.policy.layers]
        write(path, "checkpoint", {**header, "policy": layers}, tensors, self.source)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        header, tensors, source = read(path, "checkpoint")
        layers = [
            (operation, [tensors[f"policy.{index}.{k}"] for k in range(count)])
            for index, (operation, count) in enumerate(header["policy"])
        ]
        state = section(tensors, "state.")
        return cls(
            header["config"],
            header["abi"],
            source,
            Policy(layers),
            state,
            header["progress"],
            header["terms"],
        )


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def write(path: Path, kind: str, header: dict[str, Any], tensors: dict[str, Tensor], source: Source) -> None:
    """A whole file or none: JSON, tensors and the scene, under a checksum."""
    tensors = {
        **{
            name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
            for name, tensor in tensors.items()
        },
        "scene.xml": torch.tensor(np.frombuffer(source.xml.encode(), np.uint8)),
        **{f"table.{name}": torch.tensor(table).contiguous() for name, table in source.tables.items()},
    }
    text = json.dumps(header)
    metadata = {"surefoot": kind, "format": str(FORMAT), "header": text, "crc32": _checksum(text, tensors)}
    with files.replacing(path) as partial:
        try:
            save_file(tensors, partial, metadata)
        except SafetensorError as error:
            raise SurefootError(f"cannot write {path}: {first_line(error)}") from None


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor], Source]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise SurefootError(f"{path} is truncated, or is not a {kind} ({first_line(error)})") from None
    except OSError as error:
        raise SurefootError(f"cannot read {path}: {error.strerror or 'no such file'}") from None
    if metadata.get("surefoot") != kind:
        raise SurefootError(f"{path} is not a Surefoot {kind}")
    if metadata.get("format") != str(FORMAT):
        raise SurefootError(
            f"{path} has format {metadata.get('format')}, newer than {FORMAT}; upgrade Surefoot"
        )
    if metadata.get("crc32") != _checksum(metadata.get("header", ""), tensors):
        raise SurefootError(f"{path} is damaged: its checksum does not match")
    source = Source(
        tensors["scene.xml"].numpy().tobytes().decode(),
        {name: table.numpy() for name, table in section(tensors, "table.").items()},
    )
    return json.loads(metadata["header"]), tensors, source


def _checksum(header: str, tensors: dict[str, Tensor]) -> str:
    value = zlib.crc32(header.encode())
    for name in sorted(tensors):
        value = zlib.crc32(
            tensors[name].flatten().view(torch.uint8).numpy().data, zlib.crc32(name.encode(), value)
        )
    return f"{value:08x}"
