"""The lazy boundary: code that needs an optional package is imported through `load`."""

import importlib
from types import ModuleType

from surefoot.core.errors import SurefootError

# Top-level module -> the extra that installs it.
EXTRAS = {
    "mujoco": "mujoco",
    "motrixsim": "motrix",
    "mujoco_warp": "mjwarp",
    "warp": "mjwarp",
    "onnx": "export",
    "onnxruntime": "export",
    "PIL": "render",
    "imageio_ffmpeg": "render",
    "viser": "render",
    "trimesh": "render",
    "wandb": "wandb",
    "gymnasium": "gymnasium",
    "rsl_rl": "rsl-rl",
}


def install_hint(extra: str) -> str:
    return f"`uv sync --extra {extra}` or `pip install '.[{extra}]'` in Surefoot's checkout"


def load(module: str, extra: str | None = None) -> ModuleType:
    """Import a module; a missing optional package becomes an error that names its extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = extra or EXTRAS[error.name]
        raise SurefootError(
            f"{error.name} is not installed; it comes with the '{extra}' extra: run {install_hint(extra)}"
        ) from None
