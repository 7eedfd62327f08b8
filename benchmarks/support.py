"""Writes docs/support.md from the run records: `python benchmarks/support.py`."""

import itertools
import json
import re
from pathlib import Path

from surefoot.config.documents import shipped

HERE = Path(__file__).parent
SIMS = ("mujoco", "motrix", "mjwarp")
HEAD = """# Support

Written by `benchmarks/support.py` from the records in `benchmarks/records/`.

- **Tested**: a lane trains and evaluates it. For `mjwarp` that is on Warp's CPU device only.
- **Recommended**: also, every recorded run of it at its defaults passed its gate. Randomisation, guards and
  playback come from the task and the runtime, so they are the same on each back end.
"""
RUNS = """## Recorded runs

Time is wall time from launch to exit. Runs with `sim.threads=1` used one core while the other was
busy, so their times are upper bounds for two cores. Each record names its hardware, and the
commit whose recipe it ran.
The three `.yaml` tasks are what `new-task` wrote for Unitree's G1 and Go2 URDFs and Menagerie's `go2.xml`.
"""


def table(rows: list[list[str]]) -> str:
    rows.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def page() -> str:
    records = [json.loads(path.read_text()) for path in sorted(HERE.glob("records/*.json"))]
    at_defaults = [r for r in records if not re.search(r" (algo|task)\.", r["command"])]

    def level(*combination: str) -> str:
        gates = [r["result"]["gate"] for r in at_defaults if (r["task"], r["algo"], r["sim"]) == combination]
        return "**Recommended**" if gates and all(gates) else "Tested"

    matrix = [["Task", "Algorithm", *SIMS]]
    for task, algo in itertools.product(shipped("task"), shipped("algo")[::-1]):
        matrix.append([f"`{task}`", algo, *(level(task, algo, sim) for sim in SIMS)])
    runs = [["Command", "Time", "Steps", "Steps/s", "Push survival", "Gate"]]
    for record in records:
        result = record["result"]
        verdict = (
            "passed"
            if result["gate"]
            else "missed " + ", ".join(f"`{key}` ({result[key]})" for key in result["missed"])
        )
        figures = (
            f"{record['wall_s']:.0f} s",
            f"{record['env_steps'] / 1e6:.2f} M",
            f"{record['steps_per_s']:,}",
            f"{result['push_survival']:.0%}" if "push_survival" in result else "",
        )
        runs.append([f"`{record['command'].removeprefix('uv run ')}`", *figures, verdict])
    return "\n".join([HEAD, table(matrix), RUNS, table(runs)])


if __name__ == "__main__":
    (HERE.parent / "docs/support.md").write_text(page())
