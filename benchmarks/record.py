"""Trains, runs the gate, and keeps the result: `python benchmarks/record.py NAME TRAIN_ARGUMENTS...`.

The record goes to benchmarks/records/NAME.json, and the run to runs/NAME.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import find_checkpoint

HERE = Path(__file__).parent


def output(command: str) -> str:
    return subprocess.run(
        command, shell=True, cwd=HERE, capture_output=True, text=True, check=False
    ).stdout.strip()


def surefoot(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "surefoot", *words], check=True)
    return round(time.perf_counter() - began, 1)


def main(name: str, *arguments: str) -> None:
    run, commit = Path("runs", name), output("git describe --always --dirty")
    seconds = surefoot("train", *arguments, f"run.dir={run}")
    shared = [word for word in arguments if word.startswith(("--terms=", "sim.threads="))]
    surefoot("eval", f"--run={run}", f"--json={run}/gate.json", *shared)
    config = Checkpoint.load(find_checkpoint(str(run))).config
    last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
    measures = json.loads((run / "gate.json").read_text())
    command = shlex.join(["uv", "run", "train", *arguments])
    record = {
        "command": command.replace(os.environ.get("SUREFOOT_DATA", "\0"), "$SUREFOOT_DATA"),
        "commit": commit,
        "hardware": output("lscpu | sed -n 's/^Model name: *//p'")
        + "; "
        + json.loads((run / "manifest.json").read_text())["physics"],
        **{group: config[group]["name"] for group in ("task", "algo", "sim")},
        "seed": config["seed"],
        "threads": config["sim"]["threads"],
        "wall_s": seconds,
        "env_steps": last["env_steps"],
        "steps_per_s": round(last["env_steps"] / last["elapsed_s"]),
        "memory_gb": round(last["memory_gb"], 2),
        "result": {
            key: round(value, 4) if isinstance(value, float) else value for key, value in measures.items()
        },
    }
    (HERE / "records").mkdir(exist_ok=True)
    (HERE / "records" / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
