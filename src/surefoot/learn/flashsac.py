"""FlashSAC (arXiv 2604.04539): soft actor-critic with distributional, norm-bounded critics."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn.functional import softplus

from surefoot.config.settings import FlashSacSettings
from surefoot.core import rng
from surefoot.core.rng import Stream
from surefoot.learn import ranks
from surefoot.learn.flat import Flat, Weights
from surefoot.learn.learner import Learner
from surefoot.learn.replay import Replay
from surefoot.learn.resnet import Resnet
from surefoot.runs.policy import Policy
from surefoot.task.env import Env

ATOMS, SUPPORT = 101, 5.0  # values lie on 101 points from -5 to 5
LONGEST_HOLD = 16  # steps for which an env keeps its exploration noise; P(k) goes as 1/k^2


def project(probabilities: Tensor, atoms: Tensor) -> Tensor:
    """Move each probability to its atom's value, split between the two nearest points."""
    position = (atoms.clamp(-SUPPORT, SUPPORT) + SUPPORT) * ((ATOMS - 1) / (2 * SUPPORT))
    below = position.floor().clamp(max=ATOMS - 2)
    upper, index = probabilities * (position - below), below.long()
    return (
        torch.zeros_like(probabilities)
        .scatter_add(1, index, probabilities - upper)
        .scatter_add(1, index + 1, upper)
    )


class FlashSac(Learner):
    settings: FlashSacSettings

    def __init__(self, env: Env, settings: FlashSacSettings) -> None:
        kept = {"action": env.action_size, **{f"final_{g}": size for g, size in env.obs_sizes.items()}}
        automatic = torch.device("cuda") if torch.cuda.is_available() else env.device
        super().__init__(env, settings, automatic, kept)
        self.replay = Replay(self._received, settings.replay_size, settings.n_step, settings.gamma)
        self._held = 0  # the replay's row count, known to the host without a read
        self._build_networks()
        self._allocate()
        execution = self.execution
        self._store = execution.stage(self._absorb, self._mutable)
        self._draw = execution.fuse(self._draw_batch)
        self._losses = {
            "actor": execution.fuse(self._actor_loss),
            "critic": execution.fuse(self._critic_loss),
        }
        self._steps = {"actor": execution.fuse(self._step_actor), "critic": execution.fuse(self._step_critic)}
        self._cycle = execution.graph(self._update_cycle, self._mutable)

    def policy(self) -> Policy:
        size, actor = self.env.action_size, self.flats["actor"]
        layers = self._actor.layers(actor.views(actor.values.detach()), self._running, size)
        scale = [torch.full((size,), self.settings.action_range), torch.zeros(size)]
        return Policy([*layers, ("tanh", []), ("affine", scale)]).to("cpu")

    def state_dict(self) -> dict[str, Tensor]:
        state = {f"weights.{name}.running": value for name, value in self._running.items()}
        for name, flat in self.flats.items():
            state |= flat.state_dict(f"{name}.")
        state |= {f"target.{name}.running": value for name, value in self._target_running.items()}
        state |= {f"acting.{name}": value for name, value in self._acting_running.items()}
        state |= {"weights.target": self._target, "weights.returns": self._returns, "acting": self._acting}
        state |= {"noise": self._noise, "hold": self._hold, "return": self._return}
        state |= {"explore": self._explore.counter, "batches": self._batches.counter}
        if self.settings.save_replay:
            state |= {f"replay.{name}": rows for name, rows in self.replay.rows.items()}
            state["replay.written"] = self.replay.written
        return state

    def restored(self) -> None:
        self._held = int(self.replay.written)
        if not self._explore.counter:
            self._publish()

    def _build_networks(self) -> None:
        env, settings, device = self.env, self.settings, self.device
        generator, actions = torch.Generator().manual_seed(env.seed), env.action_size
        self._actor = Resnet("pi", env.obs_sizes["actor"], settings.actor_width, settings.blocks, 2 * actions)
        inputs = env.obs_sizes["critic"] + actions
        self._critics = [
            Resnet(f"q{i}", inputs, settings.critic_width, settings.blocks, ATOMS) for i in range(2)
        ]
        (actor, running), (first, one), (second, two) = (
            net.initial(generator) for net in [self._actor, *self._critics]
        )
        actor["log_temperature"] = torch.tensor([math.log(settings.initial_temperature)])
        self.flats = {
            "actor": Flat(actor, settings.learning_rate, device),
            "critic": Flat(first | second, settings.learning_rate, device),
        }
        self._running = {name: value.to(device) for name, value in (running | one | two).items()}
        self._target = self.flats["critic"].values.detach().clone()
        self._target_running = {name: value.to(device, copy=True) for name, value in (one | two).items()}
        self._acting = self.flats["actor"].values.detach().to(env.device, copy=True)
        self._acting_running = {name: value.to(env.device, copy=True) for name, value in running.items()}

    def _allocate(self) -> None:
        env, device, actions = self.env, self.device, self.env.action_size
        self._explore = Stream(f"exploration {env.seed}", env.env_ids, actions + 1, env.device)
        self._noise = torch.zeros(env.num_envs, actions, device=env.device)
        self._hold = torch.zeros(env.num_envs, dtype=torch.int64, device=env.device)
        odds = torch.arange(1.0, LONGEST_HOLD + 1, device=env.device) ** -2
        self._hold_odds = odds.cumsum(0) / odds.sum()
        name = f"batches {env.seed} {env.env_ids.start}"
        self._batches = Stream(name, range(self.settings.batch_size), 2 * actions + 3, device)
        self._atoms = torch.linspace(-SUPPORT, SUPPORT, ATOMS, device=device)
        self._return = torch.zeros(env.num_envs, device=device)
        # Of discounted returns over the whole run: count, sum, sum of squares, largest magnitude.
        self._returns = torch.zeros(4, dtype=torch.float64, device=device)
        self._figures = torch.zeros(3, device=device)
        symmetry = env.plan.symmetry or {}
        self._mirrors = {
            name: (
                torch.tensor(mirror.order, device=device),
                torch.tensor(mirror.signs, device=device).float(),
            )
            for group, mirror in symmetry.items()
            for name in {group, f"final_{group}"} & self.rollout.keys()
        }

    def _mutable(self) -> Iterable[Tensor]:
        # Warming up `_absorb` writes only replay rows that its first real call then writes too.
        small = [t for name, t in self.state_dict().items() if not name.startswith("replay.")]
        return [*small, self._row, self.replay.written]

    def _report(self) -> dict[str, Tensor]:
        report = dict(zip(("critic_loss", "entropy", "temperature"), self._figures, strict=True))
        return report | {"replay_fill": self.replay.fill, "updates": self.flats["critic"].steps}

    def _publish(self) -> None:
        self._acting.copy_(self.flats["actor"].values.detach())
        for name, value in self._acting_running.items():
            value.copy_(self._running[name])

    def _discarded(self) -> None:
        self.replay.cut()

    def _sample(self) -> None:
        env, draw = self.env, self._explore.uniform()
        fresh = (self._hold <= 0) | env.last.terminated | env.last.truncated
        self._noise.copy_(torch.where(fresh[:, None], rng.to_normal(draw[:, 1:]), self._noise))
        self._hold.copy_(torch.where(fresh, (draw[:, :1] > self._hold_odds).sum(1), self._hold - 1))
        weights = self.flats["actor"].views(self._acting)
        output = self._actor(weights, self._acting_running, env.last.obs["actor"], False, torch.float32)
        action = _squash(output, self._noise)[0]
        action = torch.where(self._explore.counter <= self.settings.warmup_steps, 2 * draw[:, 1:] - 1, action)
        env.action.copy_(action * self.settings.action_range)
        self._put(action=action)

    def _learn(self) -> None:
        settings = self.settings
        self._store()
        self._held += settings.rollout_steps
        ranks.average(self._returns[:3])
        ranks.maximum(self._returns[3:])
        if self._held >= min(self.replay.capacity, max(settings.warmup_steps, settings.n_step)):
            for _ in range(math.ceil(settings.rollout_steps * settings.updates_per_step / 2)):
                self._cycle()
            for statistics in [*self._running.values(), *self._target_running.values()]:
                ranks.average(statistics)

    def _absorb(self) -> None:
        data, rows = self._received, [self._return]
        self.replay.add(data)
        going = ~data["terminated"]  # values run on through a time-out, so these returns do too
        for step in range(self.settings.rollout_steps):
            rows.append(self.settings.gamma * going[step] * rows[-1] + data["reward"][step])
        returns = torch.stack(rows[1:]).double()
        self._return.copy_(rows[-1])
        self._returns[:3] += torch.stack([torch.ones_like(returns), returns, returns.square()]).sum((1, 2))
        self._returns[3:] = torch.maximum(self._returns[3:], returns.abs().max())

    def _update_cycle(self) -> None:
        """Two critic updates, the first after one of the actor and the temperature."""
        for parts in (("actor", "critic"), ("critic",)):
            batch = self._draw()
            for name in parts:
                (gradient,) = torch.autograd.grad(self._losses[name](batch), self.flats[name].values)
                ranks.average(gradient)
                self._steps[name](gradient)

    def _draw_batch(self) -> Weights:
        draw, size = self._batches.uniform(), self.env.action_size
        batch = self.replay.sample(draw[:, :2])
        for name, (order, signs) in self._mirrors.items():  # half the samples are mirror images
            batch[name] = torch.where(draw[:, 2:3] < 0.5, batch[name][:, order] * signs, batch[name])
        batch["reward"] = self._scaled(batch["reward"])
        noise = rng.to_normal(draw[:, 3:])
        return batch | {"noise": noise[:, :size], "final_noise": noise[:, size:]}

    def _scaled(self, reward: Tensor) -> Tensor:
        """So that returns have unit spread, and the largest seen still fits the critic's support."""
        count, total, squares, largest = self._returns.unbind()
        spread = ((squares / count - (total / count) ** 2).clamp(min=0) + 1e-8).sqrt()
        return reward / torch.maximum(spread, largest / SUPPORT).float()

    def _values(self, weights: Weights, running: Weights, inputs: Tensor, train: bool) -> Tensor:
        """(2, batch, atoms) log-probabilities."""
        return torch.stack(
            [net(weights, running, inputs, train, self.dtype) for net in self._critics]
        ).log_softmax(-1)

    def _actor_loss(self, batch: Weights) -> Tensor:
        actor, critic, count = self.flats["actor"], self.flats["critic"], self.settings.batch_size
        weights = actor.views(actor.values)
        output = self._actor(
            weights, self._running, torch.cat([batch["actor"], batch["final_actor"]]), True, self.dtype
        )
        action, log_prob = _squash(output[:count], batch["noise"])
        inputs = torch.cat([batch["critic"], action], 1)
        values = (
            self._values(critic.views(critic.values.detach()), self._running, inputs, False).exp()
            @ self._atoms
        )
        temperature, entropy = weights["log_temperature"][0].exp(), -log_prob.detach().mean()
        wanted = 0.5 * self.env.action_size * math.log(2 * math.pi * math.e * self.settings.target_std**2)
        self._figures[1:] = torch.stack([entropy, temperature.detach()])
        loss: Tensor = ((temperature.detach() * log_prob - values.amin(0)) * batch["valid"]).mean()
        return loss + temperature * (entropy - wanted)

    def _critic_loss(self, batch: Weights) -> Tensor:
        actor, critic, count = self.flats["actor"], self.flats["critic"], self.settings.batch_size
        with torch.no_grad():
            weights = actor.views(actor.values.detach())
            output = self._actor(weights, self._running, batch["final_actor"], False, self.dtype)
            action, log_prob = _squash(output, batch["final_noise"])
            # Both halves share one batch, so that batch norm treats them alike.
            inputs = torch.cat(
                [
                    torch.cat([batch["critic"], batch["action"]], 1),
                    torch.cat([batch["final_critic"], action], 1),
                ]
            )
            after = self._values(critic.views(self._target), self._target_running, inputs, True)[
                :, count:
            ].exp()
            means = after @ self._atoms
            lower = torch.where((means[0] < means[1])[:, None], after[0], after[1])
            soft = self._atoms - weights["log_temperature"].exp() * log_prob[:, None]
            target = project(lower, batch["reward"][:, None] + batch["discount"][:, None] * soft)
        values = self._values(critic.views(critic.values), self._running, inputs, True)[:, :count]
        loss = -((target * values).sum(-1) * batch["valid"]).mean()
        self._figures[:1] = loss.detach()
        return loss

    def _descend(self, flat: Flat, gradient: Tensor, projections: list[Callable[[Weights], None]]) -> None:
        progress = (self.flats["critic"].steps / self.settings.decay_updates).clamp(max=1)
        flat.learning_rate.copy_(self.settings.learning_rate * (0.75 + 0.25 * (progress * math.pi).cos()))
        flat.move(flat.adam(gradient))
        weights = flat.views(flat.values.detach())
        for projection in projections:
            projection(weights)

    def _step_actor(self, gradient: Tensor) -> None:
        self._descend(self.flats["actor"], gradient, [self._actor.project])

    def _step_critic(self, gradient: Tensor) -> None:
        self._descend(self.flats["critic"], gradient, [net.project for net in self._critics])
        self._target.lerp_(self.flats["critic"].values.detach(), self.settings.tau)


def _squash(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """An action within (-1, 1) and its log-probability."""
    mean, spread = output.chunk(2, 1)
    log_std = -10 + 6 * (1 + spread.tanh())
    raw = mean + log_std.exp() * noise
    slope = 2 * (math.log(2) - raw - softplus(-2 * raw))  # log(1 - tanh^2), without cancellation
    return raw.tanh(), (-0.5 * noise.square() - log_std - 0.5 * math.log(2 * math.pi) - slope).sum(1)
