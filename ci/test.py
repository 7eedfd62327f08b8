"""The test command: static checks, then every lane that this machine has the hardware for.

`python ci/test.py static` runs only the static checks.
"""

import shutil
import subprocess
import sys

from lane import REPORTS, ROOT, has_cuda, lanes
from report import report

STATIC = ["ruff check .", "ruff format --check .", "mypy", "lint-imports"]


def passes(command: str) -> bool:
    print(f"$ {command}", flush=True)
    return subprocess.run(command.split(), cwd=ROOT, check=False).returncode == 0


def main() -> int:
    failed = [command for command in STATIC if not passes(command)]
    if sys.argv[1:] != ["static"]:
        shutil.rmtree(REPORTS, ignore_errors=True)
        unable = [name for name, lane in lanes().items() if lane.get("hardware") == "cuda" and not has_cuda()]
        passes(f"tox run -e {','.join(name for name in lanes() if name not in unable)}")
        table, good = report(REPORTS, unable)
        print(table)
        failed += ["lanes"] * (not good)
    if failed:
        print(f"failed: {'; '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
