"""Back ends by name, imported only when used."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from surefoot.core import extras
from surefoot.core.errors import unknown

if TYPE_CHECKING:
    from surefoot.sim.protocol import Backend

# Name, which is also that of its adapter module and its extra -> the engine's module.
ENGINES = {"mujoco": "mujoco", "motrix": "motrixsim", "mjwarp": "mujoco_warp"}


def resolve(name: str) -> str:
    """`auto` is mjwarp where there is CUDA, and mujoco elsewhere."""
    if name == "auto":
        return "mjwarp" if is_fast_here("mjwarp") else "mujoco"
    if name not in ENGINES:
        raise unknown("sim", name, ["auto", *ENGINES])
    return name


def backend(name: str) -> "type[Backend]":
    name = resolve(name)
    adapter: type[Backend] = extras.load(f"surefoot.sim.{name}", extra=name).Adapter
    return adapter


def hardware(name: str) -> str:
    """Where this back end's physics runs here: cpu or cuda."""
    import torch

    return "cuda" if name == "mjwarp" and torch.cuda.is_available() else "cpu"


def is_fast_here(name: str) -> bool:
    """Whether it is installed and, for mjwarp, has a GPU."""
    return find_spec(ENGINES[name]) is not None and (name != "mjwarp" or hardware(name) == "cuda")
