"""Throughput and memory: `python benchmarks/sweep.py SIM ALGO TASK,TASK ENVS,ENVS [key=value]`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

sim, algo, tasks, counts, *overrides = sys.argv[1:]
KEYS = ("physics_steps_per_s", "env_steps_per_s", "train_steps_per_s")
for task in tasks.split(","):
    for envs in counts.split(","):
        with tempfile.TemporaryDirectory() as folder:
            words = [
                "bench",
                f"--sim={sim}",
                f"--algo={algo}",
                f"--task={task}",
                f"algo.num_envs={envs}",
                "--seconds=1.5",
                *overrides,
            ]
            subprocess.run(
                [sys.executable, "-m", "surefoot", *words, f"--json={folder}/bench.json"],
                check=True,
                stdout=subprocess.DEVNULL,
            )
            found = json.loads(Path(folder, "bench.json").read_text())
        rates = " | ".join(f"{round(found[key], -2):,.0f}" for key in KEYS)
        print(
            f"| `{task}` | {sim} | {algo} | {int(envs):,} | {rates} | {found['memory_gb']:.2f} |", flush=True
        )
