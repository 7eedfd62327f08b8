"""`surefoot train`."""

import shlex
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from surefoot.cli import common
from surefoot.config import build, compose, plugins
from surefoot.core.errors import SurefootError
from surefoot.learn import ranks, starts
from surefoot.learn.runner import Trainer
from surefoot.runs.folder import RunFolder


def train(args: Namespace) -> int:
    runs = common.changes(args)
    terms = plugins.load_terms(args.terms)
    with ranks.joined():
        if args.resume:
            if len(runs) > 1:
                raise SurefootError("--resume continues one run, so it cannot sweep")
            run_folder = RunFolder.find(args.resume)
            return _run(
                starts.resumed(run_folder, runs[0], terms), None if ranks.rank() else run_folder, args
            )
        for index, run in enumerate(runs):
            if len(runs) > 1 and run.get("run.dir"):
                run["run.dir"] = str(Path(run["run.dir"]) / str(index))
        # Every run of a sweep is checked before the first one starts.
        start = starts.load(args.init_from) if args.init_from else None
        configs = [compose.compose(starts.shaped_like(start, run)) for run in runs]
        plans = [build.checked_plan(config) for config in configs]
        for config, plan in zip(configs, plans, strict=True):
            trainer = Trainer(config, plan, terms)
            if start:
                starts.start_from(trainer, start)
            folder = None if ranks.rank() else RunFolder.create(config.run.dir, config.task.name)
            if status := _run(trainer, folder, args):
                return status
    return 0


def _run(trainer: Trainer, folder: RunFolder | None, args: Namespace) -> int:
    config = trainer.config
    if folder:
        picked = "" if args.sim not in (None, "auto") or args.resume else " (picked for this machine)"
        print(
            f"{config.task.name} with {config.algo.name} on {config.sim.name}{picked}: "
            f"{trainer.manifest['envs']} envs, {trainer.manifest['physics']}, into {folder.path}",
            flush=True,
        )
    with folder.locked() if folder else nullcontext():
        stopped_by = trainer.run(folder)
    if folder:
        run = shlex.join(
            [str(folder.path), *(word for path in args.terms for word in ("--terms", str(path)))]
        )
        print(f"Saved iteration {trainer.iteration}.")
        if trainer.iteration < config.algo.max_iterations:
            print(f"Continue:   uv run train --resume {run}")
        print(f"Measure it: uv run eval --run {run}")
        print(f"Watch it:   uv run eval --run {run} --render-mode interactive")
    return 128 + stopped_by if stopped_by else 0
