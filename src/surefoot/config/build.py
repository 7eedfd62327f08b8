"""From settings to a plan and an env."""

from collections.abc import Mapping
from typing import Any

from surefoot.config import compose, documents, plugins
from surefoot.config.settings import Config
from surefoot.core import extras, graphs
from surefoot.scene.description import Source
from surefoot.sim import registry
from surefoot.sim.settings import SimSettings
from surefoot.task.env import Env
from surefoot.task.plan import Plan, compile_task
from surefoot.task.spec import Entry, TaskSpec
from surefoot.task.term import REGISTRY


def source(spec: TaskSpec) -> Source:
    assembled: Source = extras.load("surefoot.scene.assembly").assemble(spec)
    return assembled


def plan(spec: TaskSpec, stored: Source | None = None, debug: bool = False) -> Plan:
    """With the scene `stored` from an earlier plan, no robot or motion file is read."""
    plugins.load_library()
    return compile_task(
        spec, extras.load("surefoot.scene.model").describe(stored or source(spec), spec.robot), debug
    )


def checked_plan(config: Config) -> Plan:
    """A plan that its engine can honour, and whose gate compiles, so neither fails after training."""
    compiled = plan(config.task, debug=config.debug)
    compiled.check_backend(registry.backend(config.sim.name), config.sim.name)
    for trial in config.task.gate.trials.values() if config.task.gate else ():
        plan(for_evaluation(config.task, trial.set, trial.metrics), compiled.scene.source, config.debug)
    return compiled


def env(
    plan: Plan, sim: SimSettings, num_envs: int, seed: int, first_env: int = 0, debug: bool = False
) -> Env:
    adapter = registry.backend(sim.name)
    plan.check_backend(adapter, sim.name)
    device = graphs.resolve(registry.hardware(sim.name))
    return Env(plan, adapter(plan.request, num_envs, sim, device), seed, first_env, debug)


def for_evaluation(spec: TaskSpec, changes: Mapping[str, Any], metrics: Mapping[str, Entry]) -> TaskSpec:
    """A trial's task. It leaves out what only training needs, so that code need not be at hand."""
    plugins.load_library()
    task: documents.Document = spec.model_dump() | {
        "metrics": {name: entry.model_dump() for name, entry in metrics.items()},
        "symmetric": False,
    }
    task["observations"]["critic"] = {}
    for section, kind in (("rewards", "reward"), ("curricula", "curriculum")):
        # A curriculum without a target stays for the state that it declares; it is not run.
        task[section] = {
            k: v
            for k, v in task[section].items()
            if (v["term"] or k) in REGISTRY[kind] and (kind == "reward" or "target" not in v)
        }
    return TaskSpec.parse(documents.assign(task, changes), "task")


def make(
    task: str | TaskSpec,
    sim: str = "auto",
    num_envs: int = 64,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> Env:
    """An env for a task's name, YAML file or spec. `overrides` are as on the command line."""
    chosen = task if isinstance(task, TaskSpec) else str(task)
    # Nothing learns here, so PPO's minibatches must not set a smallest env count.
    changes = {"task": chosen, "sim": sim, "seed": seed, "algo.num_envs": num_envs, "algo.minibatches": 1}
    config = compose.compose({**changes, **(overrides or {})})
    compiled = plan(config.task, debug=config.debug)
    return env(compiled, config.sim, config.algo.num_envs, config.seed, debug=config.debug)
