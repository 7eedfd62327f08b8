"""Runs a task's gate."""

from collections.abc import Callable
from typing import Any

import torch

from surefoot.core.errors import SurefootError
from surefoot.play.subject import Subject
from surefoot.task.env import Env
from surefoot.task.spec import Gate, Trial

GATE_ENVS = 256
Watcher = Callable[[Env], None]


def evaluate(subject: Subject, num_envs: int = GATE_ENVS, watch: Watcher | None = None) -> dict[str, Any]:
    """Every trial's measures, `gate`, and the limits `missed`. `watch` sees the first trial."""
    gate = gate_of(subject)
    measures: dict[str, float | None] = {}
    for index, trial in enumerate(gate.trials.values()):
        measures |= run_trial(subject, trial, num_envs, None if index else watch)
    missed = [
        name
        for name, limit in gate.limits.items()
        if (value := measures[name]) is None or not limit.min <= value <= limit.max
    ]
    # Fewer envs give a quick look, not a verdict.
    missed += ["num_envs"] * (num_envs < GATE_ENVS)
    return {**measures, "gate": not missed, "missed": missed, "num_envs": num_envs, "sim": subject.sim.name}


def gate_of(subject: Subject) -> Gate:
    gate = subject.task.gate
    if gate is None:
        raise SurefootError(f"the task {subject.task.name} has no `gate`, so there is nothing to measure")
    return gate


def run_trial(
    subject: Subject, trial: Trial, num_envs: int, watch: Watcher | None = None
) -> dict[str, float | None]:
    env, act = subject.start(trial.set, num_envs, trial.metrics)
    steps = round(trial.seconds / env.plan.dt) if trial.seconds else env.plan.episode_steps
    torch.set_num_threads(1)  # idle workers would spin against the physics
    while True:  # again, if contacts were lost
        env.reset()
        env.counted.fill_(True)
        for _ in range(steps):
            if watch:
                watch(env)
            env.action.copy_(act(env))
            env.advance()
            if trial.seconds is None:
                env.counted &= ~env.buffers["done"]
                if not env.counted.any():
                    break
        found = env.statistics()
        if not found["overflow"]:
            break
    if found["broken"]:
        raise SurefootError(
            f"{env.guard.culprit} gave NaN or absurd values in {found['broken']:.2%} of steps"
        )
    return {name: found.get(f"metrics/{name}") for name in trial.metrics}
