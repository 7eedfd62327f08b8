"""Progress on the terminal: a live panel, or plain lines when the output is not a terminal."""

import datetime
import time
from typing import Any

from rich.columns import Columns
from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from surefoot.runs.sinks import Row, Sink
from surefoot.task.env import PHASES

REDRAW_SECONDS, LINE_SECONDS = 0.5, 5.0
_LEARNING = (
    "episode_return",
    "episode_seconds",
    "action_std",
    "kl",
    "learning_rate",
    "critic_loss",
    "temperature",
)


def display(title: str, manifest: dict[str, Any], iterations: int) -> Sink:
    console = Console()
    return LivePanel(console, title, manifest, iterations) if console.is_terminal else Lines(iterations)


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))


def _progress(row: Row, iterations: int) -> str:
    return (
        f"iteration {row['iteration']:.0f}/{iterations}  {row['steps_per_s']:,.0f} steps/s  "
        f"elapsed {_clock(row['elapsed_s'])}  ETA {_clock(row['eta_s'])}"
    )


class Lines:
    def __init__(self, iterations: int) -> None:
        self._iterations, self._printed = iterations, -LINE_SECONDS
        self._latest: Row = {}

    def write(self, row: Row) -> None:
        self._latest |= row
        if time.monotonic() - self._printed >= LINE_SECONDS or row["iteration"] == self._iterations:
            self._printed = time.monotonic()
            shown = [k for k in self._latest if k.startswith(("episode_", "metrics/"))]
            figures = "".join(f"  {k.removeprefix('metrics/')} {self._latest[k]:.3g}" for k in shown)
            print(_progress(row, self._iterations) + figures, flush=True)

    def close(self) -> None:
        pass


class LivePanel:
    def __init__(self, console: Console, title: str, manifest: dict[str, Any], iterations: int) -> None:
        self._title, self._manifest, self._iterations = title, manifest, iterations
        self._latest: Row = {}  # a figure stays until an iteration brings a newer one
        self._drawn = 0.0
        self._live = Live(console=console, auto_refresh=False)
        self._live.start()

    def write(self, row: Row) -> None:
        self._latest |= row
        if time.monotonic() - self._drawn >= REDRAW_SECONDS:
            self._drawn = time.monotonic()
            self._live.update(self.render(), refresh=True)

    def close(self) -> None:
        if self._latest:
            self._live.update(self.render())
        self._live.stop()

    def render(self) -> Panel:
        row = self._latest

        def under(prefix: str) -> dict[str, str]:
            return {k.removeprefix(prefix): f"{v:.3f}" for k, v in row.items() if k.startswith(prefix)}

        learning = {name: f"{row[name]:.3g}" for name in _LEARNING if name in row} | under("metrics/")
        timing = {
            "  " * (name in PHASES) + name.replace("_", " ").title(): f"{row[f'time/{name}_ms']:.2f}"
            for name in ("env_step", *PHASES, "policy", "update", "total")
            if f"time/{name}_ms" in row
        }
        progress = _table("Learning", learning), Text(), _table("System", self._system())
        tables = [
            _table("Rewards per second", under("rewards/")),
            Group(*progress),
            _table("ms per step", timing),
        ]
        bar = ProgressBar(self._iterations, row["iteration"])
        body = Group(
            Text(_progress(row, self._iterations)),
            bar,
            Text("\n"),
            Columns(tables, padding=(0, 2), expand=True),
        )
        return Panel(body, title=Text(self._title), title_align="left")

    def _system(self) -> dict[str, str]:
        manifest, row = self._manifest, self._latest
        rows = {
            "device": manifest["physics"],
            "envs": f"{manifest['envs']:,}",
            "memory": f"{row['memory_gb']:.2f} GB",
        }
        if manifest["learner"] != manifest["physics"]:
            rows["learner"] = manifest["learner"]
        if "cuda_memory_gb" in row:
            rows["CUDA memory"] = f"{row['cuda_memory_gb']:.2f} GB"
        if "replay_fill" in row:
            rows["replay"] = f"{row['replay_fill']:.0%}"
        if row["policy_lag"]:
            rows["policy lag"] = f"{row['policy_lag']:.0f}"
        return rows | ({"CUDA MPS": manifest["mps"]} if manifest["mps"] else {})


def _table(title: str, rows: dict[str, str]) -> Group:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", max_width=18, no_wrap=True)
    table.add_column(justify="right", max_width=16, no_wrap=True)
    for name, value in rows.items():
        table.add_row(Text(name), Text(value))
    return Group(Text(title, style="bold"), table)
