"""Throughput, in control steps per second."""

import itertools
import math
import time
from collections.abc import Callable

import torch

from surefoot.core import machine
from surefoot.learn.runner import Trainer


def measure(trainer: Trainer, seconds: float) -> dict[str, float]:
    """Physics alone is timed within env steps, so both see the same states, contacts and resets."""
    env, algo = trainer.env, trainer.config.algo
    # Up to the first update; where there are graphs, the iteration after their capture too.
    first_update = math.ceil(getattr(algo, "warmup_steps", 1) / algo.rollout_steps)
    for _ in range(first_update + trainer.learner.execution.traced):
        trainer.iterate()
    iterations, elapsed = _repeat(trainer.iterate, seconds, env.device)
    noise = 0.5 * torch.randn(16, *env.action.shape, generator=torch.Generator().manual_seed(0)).to(
        env.device
    )

    actions = itertools.cycle(noise)

    def step() -> None:
        env.action.copy_(next(actions))
        env.advance()

    torch.set_num_threads(1)
    env.stopwatch.start()
    count, stepping = _repeat(step, seconds, env.device)
    steps = count * env.num_envs
    result = {
        "physics_steps_per_s": steps / env.stopwatch.stop()["backend_step"],
        "env_steps_per_s": steps / stepping,
        "train_steps_per_s": iterations * trainer.steps_per_iteration / elapsed,
        "memory_gb": machine.used_memory() / 1e9,
    }
    if trainer.learner.device.type == "cuda":
        result["cuda_memory_gb"] = torch.cuda.memory_reserved() / 1e9
    return result


def _repeat(work: Callable[[], object], seconds: float, device: torch.device) -> tuple[int, float]:
    """How often `work` ran, and for how long. Calls go in growing batches, so a GPU's queue stays full."""

    def now() -> float:
        if device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    count, start, elapsed = 0, now(), 0.0
    while elapsed < seconds:
        batch = 1 + count // 4
        for _ in range(batch):
            work()
        count, elapsed = count + batch, now() - start
    return count, elapsed
