"""A policy together with the task, scene and engine that it is to be tried on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor

from surefoot.config import build, compose, documents, overrides
from surefoot.config.overrides import Overrides
from surefoot.config.settings import EnvSettings
from surefoot.core.errors import SurefootError, warn
from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.foreign import Foreign, load_foreign
from surefoot.scene.description import Source
from surefoot.scene.spec import SceneSpec
from surefoot.sim import registry
from surefoot.sim.settings import SimSettings
from surefoot.task import abi
from surefoot.task.env import Env
from surefoot.task.plan import Plan
from surefoot.task.spec import Entry, TaskSpec

SEED_OFFSET = 1_000_003  # evaluation never meets the envs that training drew


@dataclass(frozen=True)
class Subject:
    task: TaskSpec
    source: Source
    sim: SimSettings
    seed: int
    policy: Checkpoint | Foreign

    @cached_property
    def plain(self) -> Plan:
        """The task without a trial's changes."""
        return self.plan({})

    def plan(self, changes: Mapping[str, Any], metrics: Mapping[str, Entry] | None = None) -> Plan:
        return build.plan(build.for_evaluation(self.task, changes, metrics or {}), self.source)

    def start(
        self, changes: Mapping[str, Any], num_envs: int, metrics: Mapping[str, Entry] | None = None
    ) -> tuple[Env, Callable[[Env], Tensor]]:
        env = build.env(self.plan(changes, metrics), self.sim, num_envs, self.seed + SEED_OFFSET)
        env.freeze_curricula()
        if isinstance(self.policy, Foreign):
            return env, self.policy.act
        network = self.policy.policy.to(env.device)
        return env, lambda env: network(env.last.obs["actor"])


def from_run(saved: Checkpoint, changes: Overrides) -> Subject:
    """The stored task and scene, unless `changes` name another task or touch the scene."""
    changes = dict(changes)
    config = {key: saved.config[key] for key in ("task", "sim", "seed")}
    if "task" in changes:
        config["task"] = compose.load_task(changes.pop("task"))[0]
    if "sim" in changes or not registry.is_fast_here(config["sim"]["name"]):
        config["sim"] = compose.sim_document(changes.pop("sim", "auto"))
    config["sim"] = {**config["sim"], "threads": 0}
    task, sim, seed = _settings(config, changes)
    stored = TaskSpec.parse(saved.config["task"], "task")
    same_scene = all(getattr(task, key) == getattr(stored, key) for key in SceneSpec.model_fields)
    subject = Subject(task, saved.source if same_scene else build.source(task), sim, seed, saved)
    abi.require_same(saved.abi, subject.plain.abi)
    return subject


def from_file(path: Path, changes: Overrides) -> Subject:
    """An ONNX or rsl_rl policy, on the task that `changes` name."""
    changes = dict(changes)
    if "task" not in changes:
        raise SurefootError("--policy needs --task: a file that describes its observations and gains")
    policy = load_foreign(path)
    config = {
        "task": compose.load_task(changes.pop("task"))[0],
        "sim": compose.sim_document(changes.pop("sim", "auto")),
        "seed": 0,
    }
    if policy.carries_clip and "task.motion" not in changes and documents.lookup(config, "task.motion"):
        changes["task.motion"] = str(path)
    task, sim, seed = _settings(config, changes)
    subject = Subject(task, build.source(task), sim, seed, policy)
    if warning := policy.check(subject.plain):
        warn(warning)
    return subject


def _settings(config: dict[str, Any], changes: Overrides) -> tuple[TaskSpec, SimSettings, int]:
    for key in changes:
        if key.partition(".")[0] not in config:
            raise SurefootError(f"{key} has no effect here; only task.*, sim.* and seed can be changed")
    settings = EnvSettings.parse(overrides.apply(config, changes))
    return settings.task, settings.sim, settings.seed
