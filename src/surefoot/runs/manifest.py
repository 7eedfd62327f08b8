"""What a run ran on, saved beside it and shown in the panel."""

import os
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil
import torch

from surefoot.core import machine
from surefoot.core.errors import SurefootError

PACKAGES = ("surefoot", "torch", "mujoco-core", "motrixsim", "mujoco-warp", "warp-lang")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"CPU, {machine.cores()} cores"


def collect(physics: torch.device, learner: torch.device, mps_requested: bool) -> dict[str, Any]:
    cuda = "cuda" in (physics.type, learner.type)
    return {
        "physics": device_name(physics),
        "learner": device_name(learner),
        "mps": mps_state(mps_requested, cuda),
        "versions": versions(),
    }


def mps_state(requested: bool, cuda: bool) -> str | None:
    """on: requested, and the server lists this process. ambient: a daemon runs, unrequested."""
    if requested and not (cuda and _is_mps_client()):
        reason = (
            "no MPS server lists this process; start nvidia-cuda-mps-control -d"
            if cuda
            else "this run uses no CUDA device"
        )
        raise SurefootError(f"run.mps=true cannot be verified: {reason}")
    if not cuda:
        return None
    return "on" if requested else "ambient" if _mps_daemon_runs() else "off"


def _mps_daemon_runs() -> bool:
    pipes = Path(os.environ.get("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps"))
    try:
        return psutil.pid_exists(int((pipes / "nvidia-cuda-mps-control.pid").read_text()))
    except (OSError, ValueError):
        return False


def _is_mps_client() -> bool:
    def ask(question: str) -> list[str]:
        reply = subprocess.run(
            ["nvidia-cuda-mps-control"],
            input=question,
            text=True,
            capture_output=True,
            timeout=10,
            check=True,
        )
        return reply.stdout.split()

    try:
        return any(
            str(os.getpid()) in ask(f"get_client_list {server}\n") for server in ask("get_server_list\n")
        )
    except (OSError, subprocess.SubprocessError):
        return False
