"""The command line. Nothing heavy is imported until a command runs."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from surefoot.core import extras
from surefoot.core.errors import SurefootError, unknown
from surefoot.sim.registry import ENGINES


class Parser(argparse.ArgumentParser):
    """Mistakes become one line that suggests the nearest name."""

    def error(self, message: str) -> NoReturn:
        raise SurefootError(f"{message}; see `{self.prog} --help`")

    def _check_value(self, action: argparse.Action, value: object) -> None:
        if action.choices is not None and value not in action.choices:
            raise unknown(next(iter(action.option_strings), "command"), value, action.choices)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Overrides may stand anywhere between the flags."""
        parsed, rest = super().parse_known_args(args, namespace)
        for word in rest:
            if word.startswith("-"):
                raise unknown("flag", word.partition("=")[0], self._option_string_actions)
            if "overrides" not in parsed:
                self.error(f"unexpected argument {word!r}")
            parsed.overrides.append(word)
        return parsed, []


def parser() -> Parser:
    top = Parser(prog="surefoot", description="Train legged robots by reinforcement learning.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, about: str, flags: str = "", under: Any = commands) -> Parser:
        sub: Parser = under.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(handler=handler)
        for flag in flags.split():
            names, options = _SHARED[flag]
            sub.add_argument(*names, **options)
        return sub

    sub = command("train", "train:train", "train a policy", "task algo sim terms overrides")
    start = sub.add_mutually_exclusive_group()
    start.add_argument("--resume", metavar="DIR", help="continue this run")
    start.add_argument("--init-from", metavar="RUN|FILE.pt", help="start from these weights")
    sub.add_argument("-m", "--multirun", action="store_true", help="one run per value of key=a,b")

    sub = command(
        "eval",
        "play:evaluate",
        "measure a policy against its task's gate",
        "task sim terms json mode video port overrides",
    )
    source = sub.add_mutually_exclusive_group()
    source.add_argument("--run", default="latest", metavar="DIR", help="a run, a checkpoint, or latest")
    source.add_argument("--policy", type=Path, metavar="FILE", help="an .onnx or rsl_rl .pt file")
    sub.add_argument("--num-envs", type=_positive, default=256, help="the gate needs at least 256")

    sub = command("export", "play:export", "write a policy as one ONNX file", "terms")
    sub.add_argument("--run", default="latest", metavar="DIR", help="a run, a checkpoint, or latest")
    sub.add_argument("--out", type=Path, required=True, metavar="FILE.onnx")
    sub.add_argument("--format", choices=["onnx", "unitree"], default="onnx", help="unitree adds deploy.yaml")

    sub = command("demo", "play:demo", "show a policy that comes with Surefoot", "sim mode video port")
    sub.add_argument("robot", nargs="?", choices=["g1", "go2"], default="g1")

    command("check", "inspect:check", "compile a task without training", "task algo sim terms json overrides")
    sub = command(
        "bench", "bench:bench", "time physics, env and training", "task algo sim terms json overrides"
    )
    sub.add_argument("--seconds", type=_above_zero, default=3.0, help="per measure")
    sub.add_argument("--startup", action="store_true", help="also time a cold and a warm launch")
    sub.add_argument("--gate", action="store_true", help="also train in full and run the gate")
    command("tasks", "tasks:tasks", "list the tasks")
    command("doctor", "doctor:doctor", "say what is installed, and how to get the rest")
    sub = command("replay", "inspect:replay", "step through a NaN dump again", "sim")
    sub.add_argument("dump", type=Path)

    sub = command("new-task", "robots:new_task", "write a walking task for an MJCF or URDF robot")
    sub.add_argument("--robot", type=Path, required=True, metavar="FILE")
    sub.add_argument("--out", type=Path, required=True, metavar="FILE.yaml")
    sub.add_argument("--feet", metavar="A,B", help="the foot bodies, if they are not found")
    sub.add_argument("--effort", type=_above_zero, metavar="N_M", help="for joints with no torque limit")

    motion = commands.add_parser("motion", help="convert, describe or show a clip").add_subparsers(
        required=True, metavar="COMMAND"
    )
    sub = command(
        "convert", "motion:convert", "write a clip as mjlab's NPZ, with names", "file fps task", motion
    )
    sub.add_argument("out", type=Path, metavar="OUT.npz")
    sub.add_argument("--out-fps", type=_above_zero, default=50.0)
    command("info", "motion:info", "describe a clip", "file fps task", motion)
    command(
        "play", "motion:play", "show a clip in the browser, or record it", "file fps task video port", motion
    )
    return top


def _above_zero(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above zero")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


_SHARED: dict[str, tuple[list[str], dict[str, Any]]] = {
    "task": (["--task"], {"metavar": "NAME|FILE.yaml", "help": "see `surefoot tasks`"}),
    "algo": (["--algo"], {"choices": ["ppo", "flashsac"]}),
    "sim": (["--sim"], {"choices": ["auto", *ENGINES]}),
    "terms": (
        ["--terms"],
        {"type": Path, "action": "append", "default": [], "metavar": "FILE.py", "help": "your own terms"},
    ),
    "json": (["--json"], {"type": Path, "metavar": "FILE", "help": "also write the result here"}),
    "mode": (["--render-mode"], {"choices": ["none", "record", "interactive"]}),
    "video": (["--video"], {"type": Path, "metavar": "FILE.mp4", "help": "record, into this file"}),
    "port": (["--port"], {"type": int, "default": 8080, "help": "the viewer's, on 127.0.0.1"}),
    "file": (["file"], {"metavar": "IN", "help": "a .csv or .npz clip, or `steps`, the built-in one"}),
    "fps": (["--fps"], {"type": _above_zero, "help": "the frame rate of a CSV"}),
    "overrides": (["overrides"], {"nargs": "*", "metavar": "key=value"}),
}


def _handler(name: str) -> Callable[[argparse.Namespace], int | None]:
    """Importing torch makes many objects that live for good; the collector is spared them."""
    module, function = name.split(":")
    gc.disable()
    try:
        return getattr(extras.load(f"surefoot.cli.{module}"), function)
    finally:
        gc.freeze()
        gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = parser().parse_args(argv)
        return _handler(args.handler)(args) or 0
    except SurefootError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def train() -> int:
    return main(["train", *sys.argv[1:]])


def evaluate() -> int:
    return main(["eval", *sys.argv[1:]])
