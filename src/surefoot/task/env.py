"""The env: runs a plan on a back end, in stages that CUDA can capture."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from surefoot.core import rng
from surefoot.core.errors import SurefootError
from surefoot.core.graphs import Execution
from surefoot.core.stopwatch import Stopwatch
from surefoot.sim.protocol import Backend
from surefoot.task.graph import Pass
from surefoot.task.guard import Guard, broken
from surefoot.task.plan import Plan, allocate
from surefoot.task.scoring import Scorer

PHASES = ("apply_action", "backend_step", "update_state", "reset_done")
_ADVANCING = ("derived", "termination", "reward", "metric")
_PHYSICS = ("qpos", "qvel", "ctrl", "frames", "contact_force", "force")
_GUARDED = ("action", "target", "qpos", "qvel", "contact_force")
_POLL_EVERY = 32  # calls of `step` between looks at the overflow flag


@dataclass(frozen=True)
class Step:
    obs: dict[str, Tensor]  # after any reset
    reward: Tensor
    terminated: Tensor
    truncated: Tensor
    final_obs: dict[str, Tensor]  # before any reset
    valid: Tensor  # False where the physics broke or lost contacts: do not learn from these


class Env:
    """`first_env` is the global id of env 0, which keys its random draws."""

    def __init__(
        self, plan: Plan, backend: Backend, seed: int = 0, first_env: int = 0, debug: bool = False
    ) -> None:
        self.plan, self.backend = plan, backend
        self.num_envs, self.device = backend.num_envs, backend.device
        self.env_ids = range(first_env, first_env + self.num_envs)
        self.action_size, self.obs_sizes = plan.actions.size, plan.observations.sizes
        self.execution = Execution(self.device, backend.traced and not debug)
        self.stopwatch = Stopwatch.on(self.device)
        self._commands, self._curricula = plan.section("commands"), plan.section("curricula")
        self._events = {when: plan.events(when) for when in ("reset", "interval")}
        self._allocate()
        columns = [path for path, shape in plan.observations.shapes.items() for _ in range(math.prod(shape))]
        rewards = [node.path for node in plan.section("rewards")]
        self.guard = Guard(backend, ["the action", "the physics", *rewards, *columns])
        self._scorer = Scorer(plan, self.guard, self.counted, self._any)
        self._started = False
        self._drawn: dict[str, Tensor] = {}
        self._startup(seed)
        stages = self._act, self._update, self._reset_done, self._observe
        self._stages = [self.execution.stage(stage, self._mutable) for stage in stages]
        self._calls = 0

    def reset(self, seed: int | None = None) -> dict[str, Tensor]:
        """Begin a new episode in every env. With a seed, become a fresh env that has that seed."""
        if seed is not None:
            self._startup(seed)
        self.buffers["counter"].add_(int(self._started))
        self._started = True
        self.buffers["done"].fill_(True)
        with self._sharing_draws():
            self._reset_done()
            self.backend.refresh(self.buffers["done"])
            self._observe()
        return _copies(self.last.obs)

    def step(self, action: Tensor) -> Step:
        """One control step. Envs whose episode ends are reset within it."""
        action = torch.as_tensor(action)
        if action.shape != self.action.shape:
            raise SurefootError(
                f"the action's shape must be {tuple(self.action.shape)}, not {tuple(action.shape)}"
            )
        if not self._started:
            raise SurefootError("call env.reset() before the first env.step()")
        self.action.copy_(action.detach())
        self.advance()
        self._calls += 1
        if self._calls % _POLL_EVERY == 0 and self.backend.overflow:
            self.backend.grow()
        obs, reward, terminated, truncated, final, valid = vars(self.last).values()
        return Step(
            _copies(obs), reward.clone(), terminated.clone(), truncated.clone(), _copies(final), valid.clone()
        )

    def advance(self) -> None:
        """`step` without copies: reads `self.action` and overwrites `self.last`."""
        act, update, reset_done, observe = self._stages
        with self.execution.acting(), self._sharing_draws():
            act()
            self.stopwatch.lap("apply_action")
            self.backend.step()
            self.stopwatch.lap("backend_step")
            update()
            self.stopwatch.lap("update_state")
            reset_done()
            if self._any(self.buffers["moved"]):
                self.backend.refresh(self.buffers["moved"])
            self.stopwatch.lap("reset_done")
            observe()
            self.stopwatch.lap("update_state")

    def stagger(self, within: int | None = None) -> None:
        """End the current episodes at random, `within` so many steps of their starts at the latest."""
        longest = min(within or self.plan.episode_steps, self.plan.episode_steps)
        keys = rng.keys("stagger", [0]).to(self.device)
        unit = rng.uniform(rng.rows(self.buffers["env_keys"], self.buffers["counter"]), keys)[:, 0]
        self.buffers["time_limit"].copy_((unit * longest).ceil())

    def freeze_curricula(self) -> None:
        """For evaluation. Call it before the first step."""
        self._curricula = []

    def statistics(self, extra: dict[str, Tensor] | None = None) -> dict[str, float]:
        """Means since the last call, and the values of `extra`, in one read from the device.

        If "overflow" is 1, contacts were lost in some of those steps; room has now been made.
        """
        scalars, sums = {"overflow": self.backend.overflow, **(extra or {})}, self._scorer.sums
        block = torch.cat([torch.stack([v.to(sums) for v in scalars.values()]), sums.flatten()]).tolist()
        sums.zero_()
        found = dict(zip(scalars, block, strict=False)) | self._scorer.means(block[len(scalars) :])
        if found["overflow"]:
            self.backend.grow()
        return found

    def state_dict(self) -> dict[str, Tensor]:
        """Live tensors that decide everything from here on."""
        slots = self.plan.slots
        return {
            **{
                name: value
                for name, value in self.buffers.items()
                if name not in slots or slots[name].learned
            },
            **{f"baseline.{name}": value for name, value in self._baseline.items()},
            **{f"engine.{name}": value for name, value in self.backend.hidden_state().items()},
            **{f"obs.{name}": value for name, value in self.last.obs.items()},
        }

    def restored(self) -> None:
        """Call after writing to the tensors of `state_dict`."""
        self._started = True
        self.backend.upload(self.plan.request.fields)

    def _allocate(self) -> None:
        plan, backend = self.plan, self.backend
        self.buffers = buffers = {
            **allocate(plan.slots, self.num_envs, self.device),
            **{name: getattr(backend, name) for name in _PHYSICS},
            **{f"field.{name}": values for name, values in backend.fields.items()},
        }
        self._baseline = {name: buffers[name].clone() for name in plan.reset_fields}
        self._initial = {
            name: slot.initial.to(self.device) for name, slot in plan.slots.items() if slot.resets
        }
        self._initial["qpos"] = backend.qpos[0].clone()
        self._initial |= dict.fromkeys(("qvel", "contact_force", "force"), backend.qpos.new_zeros(()))

        def rows(width: int) -> Tensor:
            return torch.zeros(self.num_envs, width, device=self.device)

        obs, final = ({group: rows(size) for group, size in self.obs_sizes.items()} for _ in range(2))
        self.last = Step(
            obs, buffers["reward"], buffers["terminated"], buffers["truncated"], final, buffers["valid"]
        )
        self.action = rows(self.action_size)
        self.counted = torch.ones_like(buffers["done"])  # the envs that statistics cover

    def _startup(self, seed: int) -> None:
        self.seed, self._started = seed, False
        for name, slot in self.plan.slots.items():
            self.buffers[name].copy_(slot.initial)
        self.buffers["env_keys"].copy_(rng.keys(f"seed {seed}", self.env_ids))
        for node in self.plan.events("startup"):
            Pass(self.buffers, {}, mask=torch.ones_like(self.counted)).call(node)
        self.backend.upload(self.plan.request.fields)
        for name, baseline in self._baseline.items():
            baseline.copy_(self.buffers[name])

    def _mutable(self) -> Iterable[Tensor]:
        outputs = [*self.last.final_obs.values(), self._scorer.sums]
        return [*self.state_dict().values(), *self.guard.tensors.values(), *outputs]

    def _any(self, mask: Tensor) -> bool:
        """Eager code skips work that no env needs. Traced code cannot look, so it does it all."""
        return self.execution.traced or bool(mask.any())

    @contextmanager
    def _sharing_draws(self) -> Iterator[None]:
        """Eager stages of one step hash each block of draws once."""
        try:
            yield
        finally:
            self._drawn.clear()

    def _draws(self) -> dict[str, Tensor]:
        """A traced stage keeps nothing outside the buffers."""
        return {} if self.execution.traced else self._drawn

    def _act(self) -> None:
        self.buffers["counter"].add_(1)
        self.plan.actions.apply(Pass(self.buffers, {}), self.action)
        self.guard.record()

    def _update(self) -> None:
        buffers, done, draws = self.buffers, self.buffers["done"], self._draws()
        buffers["episode_step"].add_(1)
        self.backend.poll()
        run = Pass(buffers, draws, _ADVANCING)
        bad = self._scorer.score(run, self._repair(), self.backend.overflow)
        if self._any(bad):
            self.guard.catch(bad, buffers["episode_step"])
        run.outputs(self._curricula)
        Pass(buffers, draws, ("command",)).outputs(self._commands)
        if self._any(done):
            final = self.plan.observations.compute(Pass(buffers, draws), remember=False)
            for target, value in zip(self.last.final_obs.values(), final, strict=True):
                target.copy_(value)
        buffers["moved"].copy_(done)
        for node in self._events["interval"]:
            # A timer's first ring, in an episode's first step, only starts it.
            due = self.plan.timers[node.path](Pass(buffers, draws)) & (buffers["episode_step"] > 1)
            if self._any(due):
                Pass(buffers, draws, mask=due).call(node)
                buffers["moved"].logical_or_(due)

    def _repair(self) -> Tensor:
        """Find broken envs and blank them: terms never see a NaN, so shared state stays finite."""
        buffers = self.buffers
        bad = buffers["tainted"] | broken(*(buffers[name] for name in _GUARDED))
        if self._any(bad):
            sent = buffers["action"].sum(1) + buffers["target"].sum(1)
            self.guard.blame(bad & ~buffers["tainted"], "the action", torch.stack([sent, bad * math.inf], 1))
            run = Pass(buffers, {}, mask=bad)
            for name in _GUARDED:
                run.store(buffers[name], self._initial[name])
            buffers["frames"].masked_fill_(bad[:, None, None], 0)
        return bad

    def _reset_done(self) -> None:
        mask = self.buffers["done"]
        if not self._any(mask):
            return
        run = Pass(self.buffers, self._draws(), mask=mask)
        for name, value in (self._initial | self._baseline).items():
            run.store(self.buffers[name], value)
        for node in self._events["reset"]:
            Pass(self.buffers, run.draws, mask=mask).call(node)
        self.plan.actions.restart(run)
        self.plan.observations.restart(run)
        self.backend.restart(mask)

    def _observe(self) -> None:
        buffers, last, done, tainted = self.buffers, self.last, self.buffers["done"], self.buffers["tainted"]
        draws, restarted = self._draws(), self._any(done)
        if restarted:
            Pass(buffers, draws, ("command",), done).outputs(self._commands)
        values = self.plan.observations.compute(Pass(buffers, draws), remember=True)
        for obs, final, value in zip(last.obs.values(), last.final_obs.values(), values, strict=True):
            obs.copy_(value)
            final.copy_(torch.where(done[:, None], final, value) if restarted else value)
        # If a term made a NaN, hide it now; the next step resets that env.
        both = last.obs["critic"] + last.final_obs["critic"]
        tainted.copy_(broken(both))
        if self._any(tainted):
            self.guard.blame(tainted, self.plan.observations.actor[0].path, both)
            last.valid.logical_and_(~tainted)
            for obs in (*last.obs.values(), *last.final_obs.values()):
                obs.masked_fill_(tainted[:, None], 0)


def _copies(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in tensors.items()}
