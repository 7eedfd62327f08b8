"""Throughput, in control steps per second."""

import time
from collections.abc import Callable

import torch

from surefoot.core import machine
from surefoot.learn.runner import Trainer

WARM_UP = 2  # iterations; they load kernels and capture graphs


def measure(trainer: Trainer, seconds: float) -> dict[str, float]:
    """Physics alone is timed within env steps, so both see the same states, contacts and resets."""
    env, algo = trainer.env, trainer.config.algo
    for _ in range(WARM_UP + getattr(algo, "warmup_steps", 0) // algo.rollout_steps):
        trainer.iterate()
    iterations, elapsed = _repeat(trainer.iterate, seconds, env.device)
    noise = 0.5 * torch.randn(16, *env.action.shape, generator=torch.Generator().manual_seed(0)).to(
        env.device
    )

    def rollout() -> None:
        for action in noise:
            env.action.copy_(action)
            env.advance()

    torch.set_num_threads(1)
    env.stopwatch.start()
    rollouts, stepping = _repeat(rollout, seconds, env.device)
    steps = rollouts * len(noise) * env.num_envs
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
    def now() -> float:
        if device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    count, start = 0, now()
    while not count or now() - start < seconds:
        work()
        count += 1
    return count, now() - start
