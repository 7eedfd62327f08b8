"""Every module's import footprint, against the layer that it lives in."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import surefoot

PACKAGE = Path(surefoot.__file__).parent
# The first prefix that fits gives the optional packages which a module may load.
ALLOWED = {
    "sim.mujoco": "mujoco",
    "sim.motrix": "mujoco motrixsim",
    "sim.mjwarp": "mujoco mujoco_warp warp",
    "scene.spec": "",
    "scene.description": "",
    "scene.": "mujoco",
    "play.stage": "mujoco trimesh viser",
    "play.viewer": "mujoco trimesh viser",
    "play.export": "onnx onnxruntime",
    "adapters.gymnasium": "gymnasium",
    "adapters.rsl_rl": "rsl_rl tensordict",
}
# Optional packages are replaced by stand-ins, so the result is the same wherever this runs.
PROBE = """
import importlib, importlib.machinery, json, os, sys, traceback
from unittest.mock import MagicMock
import torch
sys.path.insert(0, sys.argv[1])
optional, seen = set(sys.argv[2].split()), set()

class StandIn:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] in optional:
            seen.add(name.partition(".")[0])
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
    def create_module(self, spec):
        return MagicMock(VecEnv=object, VectorEnv=tuple)
    def exec_module(self, module):
        pass

sys.meta_path.insert(0, StandIn())
for module in sys.argv[3:]:
    if os.fork() == 0:
        try:
            importlib.import_module(module)
            print(json.dumps([module, sorted(seen)]), flush=True)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.wait()
"""


def violations(package, only=""):
    names = [
        ".".join(p.relative_to(package.parent).with_suffix("").parts)
        for p in sorted(package.rglob(f"{only}*.py"))
    ]
    names = [name.removesuffix(".__init__") for name in names]
    optional = " ".join([*ALLOWED.values(), "wandb PIL imageio_ffmpeg mujoco_menagerie"])
    probe = subprocess.run(
        [sys.executable, "-c", PROBE, package.parent, optional, *names], capture_output=True, text=True
    )
    loaded = dict(map(json.loads, probe.stdout.splitlines()))
    assert [*loaded] == names, probe.stderr
    allowed = {
        n: next((v for k, v in ALLOWED.items() if n.startswith(f"surefoot.{k}")), "").split() for n in names
    }
    return [
        f"{name} imports {found}" for name in names for found in loaded[name] if found not in allowed[name]
    ]


def test_no_module_loads_an_engine_outside_its_layer():
    assert violations(PACKAGE) == []


def test_a_planted_import_is_found_and_its_module_named(tmp_path):
    for name in ("learn/planted.py", "scene/planted.py"):
        (tmp_path / "surefoot" / name).parent.mkdir(parents=True)
        (tmp_path / "surefoot" / name).write_text("import mujoco\nimport warp\n")
    (tmp_path / "surefoot/__init__.py").touch()
    assert violations(tmp_path / "surefoot", only="planted") == [
        "surefoot.learn.planted imports mujoco",
        "surefoot.learn.planted imports warp",
        "surefoot.scene.planted imports warp",
    ]


@pytest.mark.parametrize("words", ["-c|import surefoot", "-m|surefoot|--help", "-m|surefoot|train|--help"])
def test_importing_and_help_load_only_the_standard_library(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *words.split("|")], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "surefoot" in loaded and not loaded & {
        "torch",
        "numpy",
        "pydantic",
        "hydra",
        "mujoco",
        "warp",
        "motrixsim",
    }
