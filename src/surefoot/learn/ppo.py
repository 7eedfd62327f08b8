"""PPO. Every step of it is a function over fixed buffers, which CUDA replays as a graph."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from surefoot.config.settings import PpoSettings
from surefoot.core.errors import SurefootError
from surefoot.core.rng import Stream
from surefoot.learn import mlp, ranks
from surefoot.learn.flat import Flat, Weights, compute_dtype
from surefoot.learn.learner import Learner
from surefoot.learn.normaliser import Normaliser
from surefoot.runs.policy import Policy
from surefoot.task.env import Env
from surefoot.task.symmetry import Reflection

REPORTED = ("kl", "value_loss", "policy_loss", "action_std")


def advantages(
    reward: Tensor,
    value: Tensor,
    final_value: Tensor,
    terminated: Tensor,
    done: Tensor,
    valid: Tensor,
    gamma: float,
    lam: float,
) -> Tensor:
    """GAE over (steps, envs). `final_value` is of the state that a step led to, before any reset."""
    delta = (reward + gamma * final_value * ~terminated - value) * valid
    carry = gamma * lam * (valid & ~done)
    rows = [delta[-1]]
    for step in range(len(delta) - 2, -1, -1):
        rows.append(delta[step] + carry[step] * rows[-1])
    return torch.stack(rows[::-1])


class Ppo(Learner):
    settings: PpoSettings
    _mirror: tuple[Tensor, Tensor] | None = None  # where each weight's mirror image is, and its sign

    def __init__(self, env: Env, settings: PpoSettings) -> None:
        kept = {"mean": env.action_size, "noise": env.action_size, "final_critic": env.obs_sizes["critic"]}
        super().__init__(env, settings, env.device, kept)
        self._depth = len(settings.hidden)
        symmetry = env.plan.symmetry or {}
        self.normalisers = {g: Normaliser(n, symmetry.get(g), self.device) for g, n in env.obs_sizes.items()}
        self._build_networks()
        self._allocate()
        stage = self.execution.stage
        self._prepare, self._finish = (
            stage(self._make_batch, self._mutable),
            stage(self._absorb, self._mutable),
        )
        self._loss = self.execution.fuse(self._minibatch_loss)
        self._backward = self.execution.graph(self._differentiate, self._mutable)
        self._descend = stage(self._apply_gradient, self._mutable)

    def _report(self) -> dict[str, Tensor]:
        report = dict(zip(REPORTED, self._gradient[-len(REPORTED) :], strict=True))
        return report | {"learning_rate": self.flat.learning_rate}

    def _learn(self) -> None:
        self._prepare()
        for _ in range(self.settings.epochs * self.settings.minibatches):
            self._backward()
            ranks.average(self._gradient)
            self._descend()
        for normaliser in self.normalisers.values():
            ranks.average(normaliser.pending)
        self._finish()

    def policy(self) -> Policy:
        weights = self.flat.views(self.flat.values.detach())
        layers = [("affine", list(self.normalisers["actor"].affine))]
        for layer in range(self._depth + 1):
            layers.append(("linear", [weights[f"actor.{layer}.{part}"] for part in ("weight", "bias")]))
            layers += [(self.settings.activation, [])] * (layer < self._depth)
        return Policy(layers).to("cpu")

    def adopt(self, policy: Policy, std: Tensor | None) -> None:
        """Take over an MLP actor. The critic starts afresh."""
        own, normaliser = self.policy(), self.normalisers["actor"]
        shapes = [[(name, [t.shape for t in ts]) for name, ts in p.layers] for p in (own, policy)]
        if shapes[0] != shapes[1]:
            raise SurefootError("algo.hidden and algo.activation must be those of the policy to start from")
        weights = self.flat.views(self.flat.values.detach())
        for layer, (weight, bias) in enumerate(ts for name, ts in policy.layers if name == "linear"):
            weights[f"actor.{layer}.weight"].copy_(weight)
            weights[f"actor.{layer}.bias"].copy_(bias)
        if std is not None:
            weights["log_std"].copy_(std.log())
        normaliser.hold(*policy.layers[0][1])
        self.restored()

    def state_dict(self) -> dict[str, Tensor]:
        state = self.flat.state_dict("")
        for group, normaliser in self.normalisers.items():
            state |= {
                f"weights.{group}.totals": normaliser.totals,
                f"weights.{group}.affine": normaliser.affine,
            }
        counters = {
            "noise": self._noise.counter,
            "shuffle": self._shuffle.counter,
            "iteration": self._iteration,
        }
        return state | counters | {"acting": self._acting, "acting_affine": self._acting_affine}

    def restored(self) -> None:
        """Weights that are not symmetric, such as another framework's, train without symmetry."""
        values = self.flat.values.detach()
        if self._mirror and not torch.allclose(values, self._symmetric(values), atol=1e-4):
            self._mirror = None
            for normaliser in self.normalisers.values():
                normaliser.mirror = None
        if not self._iteration:
            self._publish()

    def _build_networks(self) -> None:
        env, settings = self.env, self.settings
        generator = torch.Generator().manual_seed(env.seed)
        outputs = {"actor": env.action_size, "critic": 1}
        weights = {"log_std": torch.full((env.action_size,), math.log(settings.initial_std))}
        for name, gain in (("actor", 0.01), ("critic", 1.0)):
            weights |= mlp.initial(
                name, [env.obs_sizes[name], *settings.hidden, outputs[name]], gain, generator
            )
        self.flat = Flat(weights, settings.learning_rate, self.device)
        # Not the actor's: in the few runs with Muon there, G1 walked sooner but never stopped reliably.
        self._muon_layers = [f"critic.{layer}.weight" for layer in range(self._depth)]
        self._critic_start = sum(w.numel() for name, w in weights.items() if not name.startswith("critic"))
        if symmetry := env.plan.symmetry:
            own = self.flat.views(torch.arange(1, len(self.flat.values) + 1))
            mapped = {"log_std": own["log_std"][symmetry["action"].order]}
            for name, output in (
                ("actor", symmetry["action"]),
                ("critic", Reflection(np.array([0]), np.ones(1))),
            ):
                mapped |= mlp.mirror_map(own, name, symmetry[name], settings.hidden, output)
            signed = self.flat.pack(mapped).to(self.device)
            self._mirror = signed.abs() - 1, signed.sign().float()
            # Each weight takes the value of whichever of its pair comes first.
            values, first = (
                self.flat.values.detach(),
                self._mirror[0] > torch.arange(len(signed), device=self.device),
            )
            values.copy_(
                self._symmetric(torch.where(first, values, values[self._mirror[0]] * self._mirror[1]))
            )

    def _symmetric(self, vector: Tensor) -> Tensor:
        if not self._mirror:
            return vector
        return (vector + vector.index_select(0, self._mirror[0]) * self._mirror[1]) / 2

    def _allocate(self) -> None:
        env, settings, device = self.env, self.settings, self.device
        rows, actions = (settings.rollout_steps, env.num_envs), env.action_size
        self._noise = Stream(f"exploration {env.seed}", env.env_ids, actions, env.device)
        self._acting = self.flat.values.detach().to(env.device, copy=True)
        self._acting_weights = self.flat.views(self._acting)
        self._acting_dtype = compute_dtype(settings.bf16, env.device)
        self._acting_affine = self.normalisers["actor"].affine.to(env.device, copy=True)

        count = math.prod(rows)
        self._inputs = {
            g: torch.zeros(count, n, dtype=self.dtype, device=device) for g, n in env.obs_sizes.items()
        }
        # Per sample: the action, its mean, then log-probability, advantage, return and validity.
        self._targets = torch.zeros(count, 2 * actions + 4, device=device)
        self._shuffle = Stream(f"shuffle {env.seed} {env.env_ids.start}", range(1), count, device)
        self._order = torch.zeros(
            settings.minibatches, count // settings.minibatches, dtype=torch.int64, device=device
        )
        self._old_log_std = torch.zeros(actions, device=device)
        self._minibatch = torch.zeros(1, dtype=torch.int64, device=device)
        self._iteration = torch.zeros((), device=device)
        self._gradient = torch.zeros(len(self.flat.values) + len(REPORTED), device=device)  # then the report

    def _mutable(self) -> Iterable[Tensor]:
        return [*super()._mutable(), self._minibatch]

    def _receive(self) -> None:
        super()._receive()
        self._old_log_std.copy_(self._acting_weights["log_std"])

    def _publish(self) -> None:
        self._acting.copy_(self.flat.values.detach())
        self._acting_affine.copy_(self.normalisers["actor"].affine)

    def _network(self, weights: Weights, name: str, x: Tensor) -> Tensor:
        return mlp.forward(weights, name, x, self._depth, self.settings.activation)

    def _sample(self) -> None:
        obs, (scale, shift), log_std = self.env.last.obs, self._acting_affine, self._acting_weights["log_std"]
        mean = self._network(
            self._acting_weights, "actor", (obs["actor"] * scale + shift).to(self._acting_dtype)
        )
        noise = self._noise.normal()
        self.env.action.copy_(mean + log_std.exp() * noise)
        self._put(mean=mean, noise=noise)

    def _make_batch(self) -> None:
        data, settings = self._received, self.settings
        weights, valid = self.flat.views(self.flat.values.detach()), data["valid"].flatten().float()
        for group, normaliser in self.normalisers.items():
            self._inputs[group].copy_(normaliser(data[group].flatten(0, 1)))
            normaliser.measure(data[group].flatten(0, 1), valid)
        finals = self.normalisers["critic"](data["final_critic"].flatten(0, 1)).to(self.dtype)
        value, final_value = (
            self._network(weights, "critic", x).view_as(data["reward"])
            for x in (self._inputs["critic"], finals)
        )
        done = data["terminated"] | data["truncated"]
        advantage = advantages(
            data["reward"],
            value,
            final_value,
            data["terminated"],
            done,
            data["valid"],
            settings.gamma,
            settings.lam,
        ).flatten()
        count = valid.sum().clamp(min=1)
        centred = (advantage - advantage.sum() / count) * valid
        scaled = centred / ((centred.square().sum() / count).sqrt() + 1e-8)
        mean, noise, log_std = data["mean"].flatten(0, 1), data["noise"].flatten(0, 1), self._old_log_std
        log_prob = -0.5 * noise.square().sum(1) - log_std.sum()
        columns = torch.stack([log_prob, scaled, advantage + value.flatten(), valid], 1)
        self._targets.copy_(torch.cat([mean + log_std.exp() * noise, mean, columns], 1))
        self._order.copy_(self._shuffle.permutations()[0, : self._order.numel()].view_as(self._order))

    def _calm(self) -> Tensor:
        """0 before annealing, 1 after it."""
        start, end = self.settings.anneal or (1e9, 2e9)
        return ((self._iteration - start) / (end - start)).clamp(0, 1)

    def _minibatch_loss(self) -> tuple[Tensor, Tensor]:
        settings, weights = self.settings, self.flat.views(self.flat.values)
        rows = self._order.index_select(0, self._minibatch)[0]
        mean, value = (self._network(weights, g, x.index_select(0, rows)) for g, x in self._inputs.items())
        size = self.env.action_size
        action, old_mean, columns = self._targets.index_select(0, rows).split([size, size, 4], 1)
        old_log_prob, advantage, target, valid = columns.unbind(1)
        log_std, old_log_std = weights["log_std"], self._old_log_std
        precision = (-2 * log_std).exp()
        log_prob = -0.5 * ((action - mean).square() * precision).sum(1) - log_std.sum()
        ratio = ((log_prob - old_log_prob) * valid).clamp(max=20).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
        value_loss = ((value[:, 0] - target).square() * valid).mean()
        loss = policy_loss + value_loss - settings.entropy * (1 - self._calm()) * log_std.sum()
        with torch.no_grad():
            spread = (2 * old_log_std).exp() + ((old_mean - mean).square() * valid[:, None]).mean(0)
            kl = (log_std - old_log_std + 0.5 * (spread * precision - 1)).sum()
            return loss, torch.stack([kl, value_loss, policy_loss, log_std.exp().mean()])

    def _differentiate(self) -> None:
        loss, report = self._loss()
        torch.cat([*torch.autograd.grad(loss, self.flat.values), report.detach()], out=self._gradient)

    def _apply_gradient(self) -> None:
        settings, rate = self.settings, self.flat.learning_rate
        kl = self._gradient[-len(REPORTED)] / (settings.target_kl * (1 - 0.9 * self._calm()))
        rate.copy_((rate * torch.where(kl > 1.6, 1 / 1.5, torch.where(kl < 0.6, 1.2, 1.0))).clamp(1e-5, 1e-2))
        gradient = self._symmetric(self._gradient[: -len(REPORTED)])
        parts = gradient[: self._critic_start], gradient[self._critic_start :]
        gradient = torch.cat([g * (settings.max_grad_norm / (g.norm() + 1e-6)).clamp(max=1) for g in parts])
        if settings.muon:  # its rounding differs between the sides
            self.flat.move(self._symmetric(self.flat.muon(gradient, self._muon_layers, self.dtype)))
        else:
            self.flat.move(self.flat.adam(gradient))
        self._minibatch.copy_((self._minibatch + 1) % settings.minibatches)

    def _absorb(self) -> None:
        """Normalisers move only now, so that the update saw the inputs that the rollout saw."""
        for normaliser in self.normalisers.values():
            normaliser.absorb()
        self._iteration.add_(1)
