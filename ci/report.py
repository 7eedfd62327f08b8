"""Prints one table of all lanes: `python ci/report.py [lanes that need not have run]`."""

import json
import sys
from pathlib import Path

from lane import REPORTS, lanes

COLUMNS = ("passed", "failed", "skipped", "not run", "seconds")


def report(folder: Path, optional: list[str]) -> tuple[str, bool]:
    """A Markdown table, and whether every lane that had to run did and passed."""
    rows, good = [("lane", "result", *COLUMNS)], True
    for name in lanes():
        path = folder / f"{name}.json"
        if path.exists():
            result = json.loads(path.read_text())
            verdict = f"FAILED: {result['problem']}" if result["problem"] else "passed"
            rows.append((name, verdict, *(str(result.get(column, 0)) for column in COLUMNS)))
        else:
            verdict = "not run" if name in optional else "FAILED: left no report"
            rows.append((name, verdict, *"-" * len(COLUMNS)))
        good &= not verdict.startswith("FAILED")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    lines = [" | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    return "\n".join(f"| {line} |" for line in lines), good


if __name__ == "__main__":
    table, good = report(REPORTS, sys.argv[1:])
    print(table)
    sys.exit(not good)
