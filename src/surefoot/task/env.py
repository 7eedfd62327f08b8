"""The env: runs a plan on a back end, in stages that CUDA can capture."""

import math
from collections.abc import Iterable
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
from surefoot.task.statistics import Statistics

PHASES = ("apply_action", "backend_step", "update_state", "reset_done")
_ADVANCING = ("derived", "termination", "reward", "metric")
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
        self.plan, self.backend, self.seed = plan, backend, seed
        self.num_envs, self.device = backend.num_envs, backend.device
        self.env_ids = range(first_env, first_env + self.num_envs)
        self.action_size, self.obs_sizes = plan.actions.size, plan.observations.sizes
        self.execution = Execution(self.device, backend.traced and not debug)
        self.stopwatch = Stopwatch.on(self.device)
        shapes = plan.observations.shapes.items()
        columns = [path for path, shape in shapes for _ in range(math.prod(shape))]
        rewards = [node.path for node in plan.section("rewards")]
        self.guard = Guard(backend, ["the action", "the physics", *rewards, *columns])
        self._sections = {
            n: plan.section(n) for n in ("commands", "terminations", "rewards", "metrics", "curricula")
        }
        self._events = {when: plan.events(when) for when in ("reset", "interval")}
        self._stateful = [n for n in plan.nodes.values() if n.stateful and n.term.kind == "derived"]
        self._allocate()
        self._startup()
        stages = self._act, self._update, self._reset_done, self._observe
        self._stages = [self.execution.stage(stage, self._mutable) for stage in stages]
        self._calls = 0
        self._started = False

    def reset(self, seed: int | None = None) -> dict[str, Tensor]:
        """Begin a new episode in every env. With a seed, become a fresh env that has that seed."""
        if seed is not None:
            self.seed, self._started = seed, False
            self.buffers["env_keys"].copy_(rng.keys(f"seed {seed}", self.env_ids))
            for name, slot in self.plan.slots.items():
                self.buffers[name].copy_(slot.initial)
            self._startup()
        self.buffers["counter"].add_(int(self._started))
        self._started = True
        self.buffers["done"].fill_(True)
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
        last = self.last
        flags = (t.clone() for t in (last.reward, last.terminated, last.truncated))
        step = Step(_copies(last.obs), *flags, _copies(last.final_obs), last.valid.clone())  # type: ignore[call-arg,arg-type]
        if self._calls % _POLL_EVERY == 0 and self.backend.overflow:
            self.backend.grow()
        return step

    def advance(self) -> None:
        """`step` without copies: reads `self.action` and overwrites `self.last`."""
        with self.execution.acting():
            self._advance()

    def _advance(self) -> None:
        act, update, reset_done, observe = self._stages
        act()
        self.stopwatch.lap("apply_action")
        self.backend.step()
        self.stopwatch.lap("backend_step")
        update()
        self.stopwatch.lap("update_state")
        reset_done()
        if self._any(self._moved):
            self.backend.refresh(self._moved)
        self.stopwatch.lap("reset_done")
        observe()
        self.stopwatch.lap("update_state")

    def stagger(self) -> None:
        """Shorten the current episodes at random, so that time-outs do not all fall together."""
        keys = rng.keys("stagger", [0]).to(self.device)
        unit = rng.uniform(self.buffers["env_keys"], self.buffers["counter"], keys)[:, 0]
        self._time_limit.copy_((unit * self.plan.episode_steps).ceil())

    def freeze_curricula(self) -> None:
        """For evaluation. Call it before the first step."""
        self._sections["curricula"] = []

    def statistics(self, extra: dict[str, Tensor] | None = None) -> dict[str, float]:
        """Means since the last call, and the values of `extra`, in one read from the device.

        If "overflow" is 1, contacts were lost in some of those steps; room has now been made.
        """
        scalars = {"overflow": self.backend.overflow, **(extra or {})}
        sums = self.tally.sums
        block = torch.cat([torch.stack([v.to(sums) for v in scalars.values()]), sums.flatten()]).tolist()
        sums.zero_()
        found = dict(zip(scalars, block, strict=False)) | self.tally.means(block[len(scalars) :])
        if found["overflow"]:
            self.backend.grow()
        return found

    def state_dict(self) -> dict[str, Tensor]:
        """Live tensors that decide everything from here on."""
        slots = self.plan.slots
        kept = {k: v for k, v in self.buffers.items() if k not in slots or slots[k].learned}
        return {
            **kept,
            **{f"baseline.{name}": value for name, value in self._baseline.items()},
            **{f"engine.{name}": value for name, value in self.backend.hidden_state().items()},
            **{f"obs.{name}": value for name, value in self.last.obs.items()},
            "time_limit": self._time_limit,
            "episode_return": self._return,
            "tainted": self._tainted,
        }

    def restored(self) -> None:
        """Call after writing to the tensors of `state_dict`."""
        self._started = True
        self.backend.upload(self.plan.request.fields)

    def _allocate(self) -> None:
        plan, backend, count = self.plan, self.backend, self.num_envs
        physics = ("qpos", "qvel", "ctrl", "frames", "contact_force", "force")
        self.buffers = {
            **allocate(plan.slots, count, self.device),
            **{name: getattr(backend, name) for name in physics},
            **{f"field.{name}": values for name, values in backend.fields.items()},
            "env_keys": rng.keys(f"seed {self.seed}", self.env_ids).to(self.device),
        }
        self._initial = {n: s.initial.to(self.device) for n, s in plan.slots.items() if s.resets}
        self._baseline = {name: self.buffers[name].clone() for name in plan.reset_fields}
        self._initial["qpos"] = backend.qpos[0].clone()
        self._initial |= {name: backend.qpos.new_zeros(()) for name in ("qvel", "contact_force", "force")}

        def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(count, *shape, dtype=dtype, device=self.device)

        obs, final_obs = ({g: zeros(size) for g, size in self.obs_sizes.items()} for _ in range(2))
        truncated, valid, self._moved, self._tainted = (zeros(dtype=torch.bool) for _ in range(4))
        self.last = Step(obs, zeros(), self.buffers["terminated"], truncated, final_obs, valid)
        self.action, self._return = zeros(self.action_size), zeros()
        self._time_limit = zeros(dtype=torch.int64)
        self.counted = ~zeros(dtype=torch.bool)  # the envs that statistics cover
        paths = [n.path for s in ("terminations", "rewards", "metrics") for n in self._sections[s]]
        names = ["episode_return", "episode_seconds", *paths, "broken"]
        self.tally = Statistics([name.replace(".", "/", 1) for name in names], self.device)

    def _startup(self) -> None:
        for node in self.plan.events("startup"):
            Pass(self.buffers, {}, mask=torch.ones_like(self.counted)).call(node)
        self.backend.upload(self.plan.request.fields)
        for name, baseline in self._baseline.items():
            baseline.copy_(self.buffers[name])

    def _mutable(self) -> Iterable[Tensor]:
        last = self.last
        outputs = [*last.final_obs.values(), last.reward, last.truncated, last.valid, self._moved]
        return [*self.state_dict().values(), *self.guard.tensors.values(), *outputs, self.tally.sums]

    def _any(self, mask: Tensor) -> bool:
        """Eager code skips work that no env needs. Traced code cannot look, so it does it all."""
        return self.execution.traced or bool(mask.any())

    def _act(self) -> None:
        self.buffers["counter"].add_(1)
        self.plan.actions.apply(Pass(self.buffers, {}), self.action)
        self.guard.record()

    def _update(self) -> None:
        buffers, last = self.buffers, self.last
        draws: dict[str, Tensor] = {}
        buffers["episode_step"].add_(1)
        self.backend.poll()
        bad = self._tainted | broken(
            buffers["qpos"], buffers["qvel"], buffers["action"], buffers["contact_force"]
        )
        if self._any(bad):  # terms never see a broken state, so shared state stays finite
            self.guard.blame(
                bad & ~self._tainted, "the action", torch.stack([buffers["action"].sum(1), bad * math.inf], 1)
            )
            repair = Pass(buffers, draws, mask=bad)
            for name in ("qpos", "qvel", "action", "contact_force"):
                repair.store(buffers[name], self._initial[name])
            repair.store(buffers["frames"], self._initial["qvel"])
        bad = self._judge(Pass(buffers, draws, _ADVANCING), bad)
        if self._any(bad):
            self.guard.catch(bad, buffers["episode_step"])
        self._run_commands(Pass(buffers, draws, ("command",)))
        done = buffers["done"]
        if self._any(done):
            final = self.plan.observations.compute(Pass(buffers, draws), remember=False)
            for target, value in zip(last.final_obs.values(), final, strict=True):
                target.copy_(value)
        self._moved.copy_(done)
        for node in self._events["interval"]:
            # A timer's first ring, in an episode's first step, only starts it.
            due = self.plan.timers[node.path](Pass(buffers, draws)) & (buffers["episode_step"] > 1)
            if self._any(due):
                Pass(buffers, draws, mask=due).call(node)
                self._moved.logical_or_(due)

    def _judge(self, run: Pass, bad: Tensor) -> Tensor:
        """Terminations, rewards, metrics and curricula. Returns the envs found broken."""
        buffers, last, sections = self.buffers, self.last, self._sections
        for node in self._stateful:
            run.output(node)
        failed, cut = torch.zeros_like(bad), buffers["episode_step"] >= self._time_limit
        for node in sections["terminations"]:
            if node.term.truncates:
                cut = cut | run.output(node)
            else:
                failed = failed | run.output(node)
        last.terminated.copy_(failed | bad)
        buffers["done"].copy_(failed | bad | cut)
        if sections["rewards"]:
            terms = torch.stack([run.output(node).float() for node in sections["rewards"]])
            terms = terms * buffers["reward_weights"][:, None]
            reward = terms.sum(0) * self.plan.dt
            found = broken(reward) & ~bad
            if self._any(found):
                self.guard.blame(found, sections["rewards"][0].path, terms.T)
                bad = bad | found
            last.reward.copy_(reward.masked_fill(bad, 0))
            last.terminated.logical_or_(bad)
            buffers["done"].logical_or_(bad)
        last.truncated.copy_(cut & ~last.terminated)
        last.valid.copy_(~(bad | self.backend.overflow))
        self._return.add_(last.reward)

        good, tally = last.valid & self.counted, self.tally
        ended = buffers["done"] & good
        if self._any(ended):
            causes = [run.output(node) for node in sections["terminations"]]
            totals = [self._return, buffers["episode_step"] * self.plan.dt, *causes]
            tally.add("episode_return", torch.stack([total.float() for total in totals]), ended)
        if sections["rewards"]:
            tally.add(sections["rewards"][0].path.replace(".", "/", 1), terms, good)
        outputs = [run.output(node) for node in sections["metrics"]]
        pairs = [(o[0], o[1] * good) if isinstance(o, tuple) else (o, good) for o in outputs]
        values, weights = (
            torch.stack([t.float() for t in side]) for side in zip(*pairs, (bad, self.counted), strict=True)
        )
        tally.add(tally.names[-len(values)], values, weights)
        for node in sections["curricula"]:
            run.output(node)
        return bad

    def _run_commands(self, run: Pass) -> None:
        for node in self._sections["commands"]:
            run.output(node)

    def _reset_done(self) -> None:
        mask = self.buffers["done"]
        if not self._any(mask):
            return
        draws: dict[str, Tensor] = {}
        run = Pass(self.buffers, draws, mask=mask)
        for name, value in (self._initial | self._baseline).items():
            run.store(self.buffers[name], value)
        self._return.masked_fill_(mask, 0)
        self._time_limit.masked_fill_(mask, self.plan.episode_steps)
        for node in self._events["reset"]:
            Pass(self.buffers, draws, mask=mask).call(node)
        self.plan.actions.restart(run)
        self.plan.observations.restart(run)
        self.backend.restart(mask)

    def _observe(self) -> None:
        buffers, last, done = self.buffers, self.last, self.buffers["done"]
        draws: dict[str, Tensor] = {}
        if self._any(done):
            self._run_commands(Pass(buffers, draws, ("command",), done))
        values = self.plan.observations.compute(Pass(buffers, draws), remember=True)
        for obs, final, value in zip(last.obs.values(), last.final_obs.values(), values, strict=True):
            obs.copy_(value)
            final.copy_(torch.where(done[:, None], final, value))
        # A term made a NaN: hide it now, and the next step resets that env.
        self._tainted.copy_(broken(*last.obs.values(), *last.final_obs.values()))
        if self._any(self._tainted):
            self.guard.blame(
                self._tainted,
                self.plan.observations.actor[0].path,
                last.obs["critic"] + last.final_obs["critic"],
            )
            last.valid.logical_and_(~self._tainted)
            for obs in (*last.obs.values(), *last.final_obs.values()):
                obs.masked_fill_(self._tainted[:, None], 0)


def _copies(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in tensors.items()}
