"""`surefoot train`."""

import shlex
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from surefoot.cli import common
from surefoot.config import build, compose, documents, plugins
from surefoot.config.overrides import Overrides
from surefoot.config.settings import Config
from surefoot.core.errors import SurefootError, warn
from surefoot.learn import ranks
from surefoot.learn.runner import Trainer
from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import RunFolder, find_checkpoint
from surefoot.runs.foreign import Foreign, load_foreign
from surefoot.runs.policy import Policy
from surefoot.task import abi

RESUMABLE = (
    "algo.max_iterations",
    "run.max_minutes",
    "run.save_seconds",
    "run.keep",
    "run.wandb",
    "run.mps",
    "sim.threads",
    "debug",
)


def train(args: Namespace) -> int:
    runs = common.changes(args)
    terms = plugins.load_terms(args.terms)
    with ranks.joined():
        if args.resume:
            if len(runs) > 1:
                raise SurefootError("--resume continues one run, so it cannot sweep")
            return _resume(args, runs[0], terms)
        for index, run in enumerate(runs):
            if len(runs) > 1 and run.get("run.dir"):
                run["run.dir"] = str(Path(run["run.dir"]) / str(index))
        # Every run of a sweep is checked before the first one starts.
        start = _load_start(args.init_from) if args.init_from else None
        configs = [compose.compose(_shaped_like(start, run)) for run in runs]
        plans = [build.checked_plan(config) for config in configs]
        for config, plan in zip(configs, plans, strict=True):
            trainer = Trainer(config, plan, terms)
            if start:
                _start_from(trainer, start)
            folder = None if ranks.rank() else RunFolder.create(config.run.dir, config.task.name)
            if status := _run(trainer, folder, args):
                return status
    return 0


def _load_start(name: str) -> Checkpoint | Foreign:
    if Path(name).suffix == ".onnx":
        raise SurefootError("--init-from takes a run or an rsl_rl .pt file, not ONNX")
    return load_foreign(Path(name)) if Path(name).suffix == ".pt" else Checkpoint.load(find_checkpoint(name))


def _shaped_like(start: Checkpoint | Foreign | None, changes: Overrides) -> Overrides:
    """PPO's networks take the layers of the MLP that they start from."""
    policy = start.network if isinstance(start, Foreign) else start and start.policy
    if not isinstance(policy, Policy) or changes.get("algo", "ppo") != "ppo":
        return changes
    if any(name == "keep" for name, _ in policy.layers):
        raise SurefootError("--init-from names a FlashSAC run; add --algo flashsac")
    hidden = [len(tensors[0]) for name, tensors in policy.layers if name == "linear"][:-1]
    return {"algo.hidden": hidden, "algo.activation": policy.layers[2][0], **changes}


def _start_from(trainer: Trainer, start: Checkpoint | Foreign) -> None:
    if isinstance(start, Checkpoint):
        abi.require_same(start.abi, trainer.env.plan.abi)
        trainer.start_from(start)
    elif isinstance(start.network, Policy):
        warning = start.check(trainer.env.plan)
        trainer.learner.adopt(start.network, start.std)
        warn(str(warning))


def _resume(args: Namespace, changes: Overrides, terms: dict[str, str]) -> int:
    folder = RunFolder.find(args.resume)
    try:
        saved = Checkpoint.load(folder.checkpoints()[-1])
    except SurefootError as error:
        if len(folder.checkpoints()) == 1:
            raise
        raise SurefootError(f"{error}; move it away to resume from {folder.checkpoints()[-2].name}") from None
    stored = {**saved.config, "run": {**saved.config["run"], "max_minutes": None}}
    config = compose.revise(stored, {key: value for key, value in changes.items() if key in RESUMABLE})
    if refused := [
        key for key, value in changes.items() if key not in RESUMABLE and not _same(config, key, value)
    ]:
        raise SurefootError(
            f"--resume cannot change {', '.join(refused)}; it accepts {', '.join(RESUMABLE)}. "
            "Use --init-from to train on under other settings"
        )
    done = saved.progress["iteration"]
    if done >= config.algo.max_iterations:
        raise SurefootError(
            f"{folder.path} has finished its {done} iterations; pass a larger algo.max_iterations"
        )
    common.compare_terms(saved.terms, terms)
    plan = build.plan(config.task, saved.source, config.debug)
    abi.require_same(saved.abi, plan.abi)
    trainer = Trainer(config, plan, terms)
    trainer.resume(saved)
    return _run(trainer, None if ranks.rank() else folder, args)


def _same(config: Config, key: str, value: object) -> bool:
    """Repeating what the run already has is no change."""
    stored = documents.lookup(config.model_dump(mode="json"), key)
    if key in ("task", "algo", "sim"):
        return value == "auto" or Path(str(value)).stem == stored["name"]
    return bool(stored == value)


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
