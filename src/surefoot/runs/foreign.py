"""Policies from elsewhere: ONNX files and rsl_rl checkpoints."""

import io
import json
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from surefoot.core import extras, files
from surefoot.core.errors import SurefootError, first_line
from surefoot.runs.policy import Policy
from surefoot.task import abi
from surefoot.task.env import Env
from surefoot.task.plan import Plan

LIMIT_MB = 500
ABI_KEY = "surefoot_abi"


@dataclass(frozen=True)
class Foreign:
    path: Path
    network: Callable[[Tensor], Tensor]
    sizes: tuple[int, int]
    metadata: dict[str, str] = field(default_factory=dict)
    std: Tensor | None = None
    carries_clip: bool = False

    def act(self, env: Env) -> Tensor:
        return self.network(env.last.obs["actor"].cpu())

    def check(self, plan: Plan) -> str | None:
        """Refuses a policy that does not fit. Returns a warning if not all could be checked."""
        if ABI_KEY in self.metadata:
            abi.require_same(json.loads(self.metadata[ABI_KEY]), plan.abi)
            return None
        wanted = plan.observations.sizes["actor"], plan.actions.size
        if self.sizes != wanted:
            raise SurefootError(
                f"{self.path} maps {self.sizes[0]} inputs to {self.sizes[1]} actions, but the task has "
                f"{wanted[0]} and {wanted[1]}; describe the policy's observations in a task file"
            )
        checked = "sizes"
        if names := self.metadata.get("joint_names"):
            checked += " and joint names"
            theirs, ours = names.split(","), plan.actions.joints
            if theirs != ours:
                raise SurefootError(
                    f"{self.path} drives other joints than the task: "
                    + next(abi.differences(theirs, ours, "joints"))
                )
        return f"{self.path} has no fingerprint, so only its {checked} were checked against the task"


def load_foreign(path: Path) -> Foreign:
    loaders = {".onnx": _load_onnx, ".pt": _load_rsl_rl}
    if path.suffix.lower() not in loaders:
        raise SurefootError(f"a policy file is .onnx or rsl_rl's .pt, not {path}")
    return loaders[path.suffix.lower()](path, files.read_bytes(path, LIMIT_MB))


def _load_onnx(path: Path, data: bytes) -> Foreign:
    runtime = extras.load("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise SurefootError(f"{path} is not a usable ONNX model: {first_line(error)}") from None
    inputs = {port.name: port for port in session.get_inputs()}
    clip = {"time_step": np.zeros((1, 1), np.float32)} if inputs.pop("time_step", None) else {}
    if len(inputs) != 1 or len(next(iter(inputs.values())).shape) != 2:
        raise SurefootError(f"{path} must take one (batch, size) observation; it takes {', '.join(inputs)}")
    (source,), outputs = inputs.values(), session.get_outputs()
    result = next((port for port in outputs if port.name == "actions"), outputs[0])

    def network(obs: Tensor) -> Tensor:
        batches = obs.split(1) if source.shape[0] == 1 else [obs]
        rows = [session.run([result.name], {source.name: batch.numpy(), **clip})[0] for batch in batches]
        return torch.from_numpy(np.concatenate(rows))

    metadata = session.get_modelmeta().custom_metadata_map
    return Foreign(path, network, (source.shape[1], result.shape[-1]), metadata, carries_clip=bool(clip))


def _load_rsl_rl(path: Path, data: bytes) -> Foreign:
    """The file does not record its activation; rsl_rl's default, ELU, is assumed."""
    if b"/constants.pkl" in data:
        raise SurefootError(f"{path} is TorchScript, which is code; export the policy to ONNX instead")
    try:
        saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise SurefootError(f"{path} holds more than tensors, and loading it could run code") from None
    except Exception as error:
        raise SurefootError(f"{path} is truncated, or is not a torch file ({first_line(error)})") from None
    saved = saved if isinstance(saved, dict) else {}
    state = dict(saved.get("actor_state_dict") or saved.get("model_state_dict") or {})
    state |= {f"obs_normalizer.{k}": v for k, v in (saved.get("obs_norm_state_dict") or {}).items()}

    def named(pattern: str) -> list[Tensor]:
        return [value.float() for key, value in state.items() if re.fullmatch(pattern, key)]

    weights, biases = named(r"(actor|mlp)\.\d+\.weight"), named(r"(actor|mlp)\.\d+\.bias")
    if not weights or named(r"(memory_a|rnn|cnns?)\..*"):
        raise SurefootError(f"{path} holds no plain MLP actor in rsl_rl's layout")
    scale, shift = torch.ones(weights[0].shape[1]), torch.zeros(weights[0].shape[1])
    for mean, std in zip(
        *(named(rf"(actor_)?obs_normalizer\._{part}") for part in ("mean", "std")), strict=True
    ):
        scale = 1 / (std.flatten() + 0.01)
        shift = -mean.flatten() * scale
    layers = [("affine", [scale, shift])]
    for weight, bias in zip(weights, biases, strict=True):
        layers += [("linear", [weight, bias]), ("elu", [])]
    stds = named(r"(distribution\.)?std(_param)?") + [
        v.exp() for v in named(r"(distribution\.)?log_std(_param)?")
    ]
    policy = Policy(layers[:-1])
    return Foreign(path, policy, policy.sizes, std=next(iter(stds), None))
