"""Training that does not start from nothing: from another policy's weights, or from a checkpoint."""

from pathlib import Path

from surefoot.config import build, compose, documents, plugins
from surefoot.config.overrides import Overrides
from surefoot.config.settings import Config
from surefoot.core.errors import SurefootError, warn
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


def load(name: str) -> Checkpoint | Foreign:
    if Path(name).suffix == ".onnx":
        raise SurefootError("--init-from takes a run or an rsl_rl .pt file, not ONNX")
    return load_foreign(Path(name)) if Path(name).suffix == ".pt" else Checkpoint.load(find_checkpoint(name))


def shaped_like(start: Checkpoint | Foreign | None, changes: Overrides) -> Overrides:
    """PPO's networks take the layers of the MLP that they start from."""
    policy = start.network if isinstance(start, Foreign) else start and start.policy
    if not isinstance(policy, Policy) or changes.get("algo", "ppo") != "ppo":
        return changes
    if any(name == "keep" for name, _ in policy.layers):
        raise SurefootError("--init-from names a FlashSAC run; add --algo flashsac")
    hidden = [len(tensors[0]) for name, tensors in policy.layers if name == "linear"][:-1]
    return {"algo.hidden": hidden, "algo.activation": policy.layers[2][0], **changes}


def start_from(trainer: Trainer, start: Checkpoint | Foreign) -> None:
    if isinstance(start, Checkpoint):
        abi.require_same(start.abi, trainer.env.plan.abi)
        trainer.start_from(start)
    elif isinstance(start.network, Policy):
        warning = start.check(trainer.env.plan)
        trainer.learner.adopt(start.network, start.std)
        warn(str(warning))


def resumed(folder: RunFolder, changes: Overrides, terms: dict[str, str]) -> Trainer:
    """The trainer of a run's newest checkpoint."""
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
    plugins.compare_terms(saved.terms, terms)
    plan = build.plan(config.task, saved.source, config.debug)
    abi.require_same(saved.abi, plan.abi)
    trainer = Trainer(config, plan, terms)
    trainer.resume(saved)
    return trainer


def _same(config: Config, key: str, value: object) -> bool:
    """Repeating what the run already has is no change."""
    stored = documents.lookup(config.model_dump(mode="json"), key)
    if key in ("task", "algo", "sim"):
        return value == "auto" or Path(str(value)).stem == stored["name"]
    return bool(stored == value)
