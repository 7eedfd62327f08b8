"""Runs one lane in this interpreter: `python ci/lane.py NAME [pytest arguments]`.

It fails if a forbidden package can be imported, if the lane's hardware is missing, if no test runs,
or if a test skips. The only allowed skip is for test data when SUREFOOT_DATA is unset.
"""

import json
import os
import subprocess
import sys
import time
import tomllib
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
REPORTS = ROOT / ".reports"
NO_DATA = "SUREFOOT_DATA is unset"


def lanes() -> dict[str, dict[str, Any]]:
    return {path.stem: tomllib.loads(path.read_text()) for path in sorted(ROOT.glob("lanes/*.toml"))}


def has_cuda() -> bool:
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True, check=False).returncode == 0


def count(junit: Path) -> Counter[str]:
    counts = Counter[str]()
    for case in ElementTree.parse(junit).iter("testcase") if junit.exists() else ():
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif skipped is not None:
            counts["not run" if NO_DATA in skipped.get("message", "") else "skipped"] += 1
        else:
            counts["passed"] += 1
    return counts


def run(lane: dict[str, Any], junit: Path, arguments: list[str]) -> str:
    """Returns why the lane fails, or nothing."""
    if present := [name for name in lane["absent"] if find_spec(name)]:
        return f"{', '.join(present)} must not be importable"
    if lane.get("hardware") == "cuda" and not has_cuda():
        return "it needs CUDA"
    # Each worker is one process per core already.
    environment = (
        os.environ
        | {"SUREFOOT_SIM": lane.get("sim", ""), "OMP_NUM_THREADS": "1"}
        | lane.get("environment", {})
    )

    def pytest(*words: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-q", *words],
            cwd=ROOT,
            env=environment,
            text=True,
            check=False,
            **options,
        )

    if (
        "collect" in lane
        and (found := pytest("--collect-only", "-q", *lane["collect"], capture_output=True)).returncode
    ):
        print(found.stdout[-5000:], found.stderr[-5000:])
        return "the test tree does not import"
    workers = str(lane.get("workers", "auto"))
    status = pytest(
        "-n", workers, "--dist=worksteal", f"--junitxml={junit}", *lane["tests"], *arguments
    ).returncode
    counts = count(junit)
    if counts["skipped"]:
        return "a test skipped"
    if not counts["passed"] + counts["failed"]:
        return "no test ran"
    return "tests failed" if status else ""


def main(name: str, *arguments: str) -> int:
    REPORTS.mkdir(exist_ok=True)
    junit, began = REPORTS / f"{name}.xml", time.monotonic()
    junit.unlink(missing_ok=True)
    problem = run(lanes()[name], junit, list(arguments))
    result = {"problem": problem, "seconds": round(time.monotonic() - began), **count(junit)}
    (REPORTS / f"{name}.json").write_text(json.dumps(result))
    if problem:
        print(f"lane {name} failed: {problem}", file=sys.stderr)
    return bool(problem)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
