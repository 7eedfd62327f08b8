"""`surefoot doctor`."""

import subprocess
import sys
from argparse import Namespace
from importlib.util import find_spec

import torch

from surefoot.cli import common
from surefoot.core import extras
from surefoot.core.errors import last_line
from surefoot.play import recording
from surefoot.runs import manifest
from surefoot.sim import registry

PATIENCE = 60  # seconds for an import or a GL context


def doctor(_: Namespace) -> None:
    rows = [(name, version) for name, version in manifest.versions().items()]
    modules = {**registry.ENGINES, "export": "onnxruntime", "render": "viser", "wandb": "wandb"}
    rows += [(f"extra {extra}", _importable(module, extra)) for extra, module in modules.items()]
    rows += [("CUDA", _cuda()), ("OpenGL", _gl()), ("--sim auto", registry.resolve("auto"))]
    common.print_rows(rows)


def _importable(module: str, extra: str) -> str:
    """Tried in another process, since a broken engine can crash the one that imports it."""
    if not find_spec(module):
        return f"missing: run {extras.install_hint(extra)}"
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"import {module}"], capture_output=True, text=True, check=False
    )
    return f"broken ({last_line(done.stderr)}): run `uv sync --reinstall`" if done.returncode else "ok"


def _cuda() -> str:
    if torch.cuda.is_available():
        return f"{torch.cuda.device_count()} x {torch.cuda.get_device_name()}, CUDA {torch.version.cuda}"
    if torch.version.cuda is None:
        return "none in this build of torch; with an NVIDIA GPU, run `pip install --force-reinstall torch`"
    return f"none: no GPU with a driver for CUDA {torch.version.cuda}; `nvidia-smi` shows the driver"


def _gl() -> str:
    for backend in recording.gl_backends():
        with recording.start_worker(backend) as worker:
            try:
                status = worker.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                worker.kill()
                continue
        if status in (0, 1):
            return f"not tried: run {extras.install_hint('render')}" if status else backend
    return f"none: {recording.GL_HINT}"
