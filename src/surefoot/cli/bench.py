"""`surefoot bench`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from surefoot.cli import common
from surefoot.config import build, compose, plugins
from surefoot.core.errors import SurefootError, last_line
from surefoot.learn.bench import measure
from surefoot.learn.runner import Trainer

_CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "WARP_CACHE_PATH", "CUDA_CACHE_PATH")


def bench(args: Namespace) -> None:
    plugins.load_terms(args.terms)
    config = compose.compose(common.changes(args)[0])
    trainer = Trainer(config, build.checked_plan(config))
    result: dict[str, Any] = {"task": config.task.name, "algo": config.algo.name, "sim": config.sim.name}
    result |= {
        "num_envs": config.algo.num_envs,
        "hardware": trainer.manifest["physics"],
        **measure(trainer, args.seconds),
    }
    del trainer
    terms = [f"--terms={path}" for path in args.terms]
    train = [
        "train",
        *(f"--{key}={getattr(args, key)}" for key in ("task", "algo", "sim") if getattr(args, key)),
        *terms,
        *args.overrides,
    ]
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("cold", "warm") if args.startup else ():  # the first launch fills empty caches
            caches = {name: f"{folder}/{name}" for name in _CACHES}
            result[f"startup_{kind}_s"] = _launch(
                [*train, "algo.max_iterations=1", f"run.dir={folder}/{kind}"], caches
            )
        if args.gate:
            result["train_s"] = _launch([*train, f"run.dir={folder}/run"], {})
            result["eval_s"] = _launch(
                ["eval", "--run", f"{folder}/run", "--json", f"{folder}/gate.json", *terms], {}
            )
            result["measures"] = json.loads(Path(folder, "gate.json").read_bytes())
            result["gate"] = result["measures"]["gate"]
            result["time_to_gate_s"] = result["train_s"] if result["gate"] else None
    shown = {
        k: f"{v:,.{0 if v > 1000 else 2}f}" if isinstance(v, float) else str(v)
        for k, v in result.items()
        if k != "measures"
    }
    common.print_rows([*shown.items()])
    common.write_json(args.json, result)


def _launch(arguments: list[str], environment: dict[str, str]) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-P", "-m", "surefoot", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SurefootError(f"{arguments[0]} failed: {last_line(done.stderr)}")
    return time.perf_counter() - began
