"""The training loop that both algorithms share: timing, metrics, checkpoints and stopping."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import torch
from torch import Tensor

from surefoot.config import build
from surefoot.config.settings import Config, PpoSettings
from surefoot.core import machine
from surefoot.core.errors import SurefootError, warn
from surefoot.learn import ranks
from surefoot.learn.flashsac import FlashSac
from surefoot.learn.learner import Learner
from surefoot.learn.ppo import Ppo
from surefoot.runs import checkpoint, manifest, panel, sinks
from surefoot.runs.checkpoint import Checkpoint, section
from surefoot.runs.folder import RunFolder
from surefoot.task.env import PHASES
from surefoot.task.plan import Plan

# Envs that start together keep step, and a short rollout would see one part of a gait. So first
# episodes end within this long; then the second ones are shortened, to spread the time-outs.
SPREAD_SECONDS = 1.0
TIMED_EVERY = 10  # iterations between timings on CUDA
BROKEN_SHARE, BROKEN_ITERATIONS = 0.01, 5  # this share of steps, this many times in a row, stops a run


class Trainer:
    def __init__(self, config: Config, plan: Plan, terms: dict[str, str] | None = None) -> None:
        self.config, self.terms, algo = config, terms or {}, config.algo
        self.env = build.env(
            plan, config.sim, algo.num_envs, config.seed, ranks.rank() * algo.num_envs, config.debug
        )
        self.learner: Learner = (
            Ppo(self.env, algo) if isinstance(algo, PpoSettings) else FlashSac(self.env, algo)
        )
        self.manifest = manifest.collect(self.env.device, self.learner.device, config.run.mps)
        self.manifest |= {"envs": algo.num_envs * ranks.size(), "ranks": ranks.size(), "terms": self.terms}
        self.iteration, self.elapsed = 0, 0.0
        self._broken_streak, self._dumped = 0, False
        self.env.reset()
        self._spread_iterations = math.ceil(SPREAD_SECONDS / plan.dt / algo.rollout_steps)
        self.env.stagger(self._spread_iterations * algo.rollout_steps)

    @property
    def steps_per_iteration(self) -> int:
        return self.config.algo.rollout_steps * self.config.algo.num_envs * ranks.size()

    def iterate(self) -> sinks.Row:
        env, began = self.env, time.perf_counter()
        if self.iteration == self._spread_iterations:
            env.stagger()
        if not env.execution.captured or self.iteration % TIMED_EVERY == 1:
            env.stopwatch.start()
        statistics = self.learner.iterate()
        phases = env.stopwatch.stop()
        seconds = time.perf_counter() - began
        self.iteration, self.elapsed = self.iteration + 1, self.elapsed + seconds
        if phases:
            phases |= {"env_step": sum(phases[name] for name in PHASES), "total": sum(phases.values())}
        if self.learner.device.type == "cuda":
            statistics["cuda_memory_gb"] = torch.cuda.memory_reserved() / 1e9
        return {
            "iteration": self.iteration,
            "env_steps": self.iteration * self.steps_per_iteration,
            "elapsed_s": self.elapsed,
            "steps_per_s": self.steps_per_iteration / seconds,
            **statistics,
            **{f"time/{name}_ms": 1000 * s / self.config.algo.rollout_steps for name, s in phases.items()},
            "memory_gb": machine.used_memory() / 1e9,
            "policy_lag": self.learner.policy_lag,
        }

    def run(self, folder: RunFolder | None) -> int:
        """Train to the end of the budget. Only rank 0 has a folder. Returns any stopping signal."""
        settings, last = self.config.run, self.config.algo.max_iterations
        with ExitStack() as stack:
            signals = stack.enter_context(_deferred_signals())
            outputs = self._open_sinks(folder, stack) if folder else []
            began = saved = time.monotonic()
            limit, first, stop = 60 * (settings.max_minutes or float("inf")), self.iteration, False
            while self.iteration < last and not stop:
                row = self.iterate()
                now = time.monotonic()
                row["eta_s"] = max(
                    0,
                    min(
                        (now - began) / (self.iteration - first) * (last - self.iteration),
                        limit - (now - began),
                    ),
                )
                for sink in outputs:
                    sink.write(row)
                self._watch_guard(row, folder)
                due = self.iteration in (1, last) or now - saved >= settings.save_seconds
                stop, due = ranks.anyone(bool(signals) or now - began >= limit, due)
                if stop or due:
                    self._save(folder)
                    saved = time.monotonic()
        return signals[0] if signals else 0

    def state_dict(self) -> dict[str, Tensor]:
        parts = {"env": self.env.state_dict(), "learner": self.learner.state_dict()}
        return {f"{part}.{name}": tensor for part, state in parts.items() for name, tensor in state.items()}

    def checkpoint(self) -> Checkpoint:
        plan = self.env.plan
        progress = {"iteration": self.iteration, "elapsed_s": self.elapsed, "ranks": ranks.size()}
        config, state = self.config.model_dump(mode="json"), ranks.gather(self.state_dict())
        return Checkpoint(
            config, plan.abi, plan.scene.source, self.learner.policy(), state, progress, self.terms
        )

    def resume(self, saved: Checkpoint) -> None:
        if saved.progress.get("ranks") != ranks.size():
            raise SurefootError(
                f"this run needs {saved.progress.get('ranks')} ranks to resume, not {ranks.size()}; "
                "--init-from takes its weights"
            )
        _load(self.state_dict(), section(saved.state, ranks.prefix(ranks.rank())))
        self.iteration, self.elapsed = saved.progress["iteration"], saved.progress["elapsed_s"]
        self.env.restored()
        self.learner.restored()

    def start_from(self, saved: Checkpoint) -> None:
        """Take the networks and normalisers; if the critic or the algorithm differs, the actor."""
        own, theirs = (section(state, "learner.weights.") for state in (self.state_dict(), saved.state))
        same = saved.config["algo"].get("activation") == getattr(self.config.algo, "activation", None)
        if same and {k: v.shape for k, v in own.items()} == {k: v.shape for k, v in theirs.items()}:
            _load(own, theirs)
            self.learner.restored()
        else:
            self.learner.adopt(saved.policy, theirs["log_std"].exp() if "log_std" in theirs else None)

    def _open_sinks(self, folder: RunFolder, stack: ExitStack) -> list[sinks.Sink]:
        config, opened = self.config, list[sinks.Sink]()
        folder.describe(config.model_dump(mode="json"), self.manifest)
        opened += [kind(folder.path, self.iteration) for kind in (sinks.JsonLines, sinks.TensorBoard)]
        if config.run.wandb:
            opened.append(sinks.Wandb(folder.path, config.run.wandb, config.model_dump(mode="json")))
        title = f"{config.task.name} · {config.algo.name} · {config.sim.name}"
        opened.append(panel.display(title, self.manifest, config.algo.max_iterations))
        return [stack.enter_context(closing(sink)) for sink in opened]

    def _save(self, folder: RunFolder | None) -> None:
        snapshot = self.checkpoint()
        if not all(t.isfinite().all() for t in section(snapshot.state, "learner.weights.").values()):
            raise SurefootError(
                f"the weights became NaN by iteration {self.iteration}; earlier checkpoints are kept"
            )
        if folder:
            snapshot.save(folder.checkpoint_path(self.iteration))
            folder.prune(self.config.run.keep)

    def _watch_guard(self, row: sinks.Row, folder: RunFolder | None) -> None:
        guard = self.env.guard
        if row["broken"] and not self._dumped:
            self._dumped, message = True, f"{guard.culprit} broke an env, which was reset and left out"
            if folder:
                path = folder.path / f"nan_dump_{self.iteration}.safetensors"
                header = {"config": self.config.model_dump(mode="json"), "culprit": guard.culprit}
                checkpoint.write(path, "dump", header, guard.dump(), self.env.plan.scene.source)
                message += f"; see `surefoot replay {path}`"
            warn(message)
        self._broken_streak = self._broken_streak + 1 if row["broken"] > BROKEN_SHARE else 0
        if self._broken_streak >= BROKEN_ITERATIONS:
            raise SurefootError(
                f"{row['broken']:.0%} of steps give NaN or absurd values, {BROKEN_ITERATIONS} "
                f"iterations in a row; the first came from {guard.culprit}"
            )


def _load(live: dict[str, Tensor], saved: dict[str, Tensor]) -> None:
    for name, tensor in live.items():
        if name not in saved or saved[name].shape != tensor.shape:
            raise SurefootError(
                f"the checkpoint does not fit this run at {name}; --init-from takes its weights"
            )
        tensor.copy_(saved[name])


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM wait for the iteration to end and be saved."""
    received: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(number, lambda number, _: received.append(number)) for number in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
