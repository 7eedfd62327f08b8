import math

import pytest
import torch
import toy

from surefoot import SurefootError, q, reward, termination
from surefoot.core.stopwatch import HostClock, Stopwatch
from surefoot.learn import flashsac
from surefoot.learn.flat import orthogonalised
from surefoot.learn.ppo import advantages
from surefoot.learn.replay import Replay
from surefoot.task.env import PHASES

BOTH = pytest.mark.parametrize("algo", ["ppo", "flashsac"])


@reward
def one(step=q.episode_step()):
    return step * 0 + 1


@termination
def at_once(step=q.episode_step()):
    return step > 0


@reward
def reaches(pos=q.joint_pos()):
    return (-(pos[:, 0] - 0.8).abs() - (pos[:, 1] + 0.8).abs()).exp()


def test_gae_bootstraps_a_time_out_from_the_final_state_and_a_failure_from_nothing():
    def column(*values):
        return torch.tensor(values)[:, None]

    no, yes = False, True
    found = advantages(
        reward=column(1.0, 1, 1, 1, 1),
        value=column(2.0, 2, 2, 2, 2),
        final_value=column(2.0, 10, 99, 2, 99),
        terminated=column(no, no, yes, no, yes),
        done=column(no, yes, yes, no, yes),
        valid=column(yes, yes, yes, yes, no),
        gamma=0.5,
        lam=0.5,
    )
    assert found.flatten().tolist() == [0 + 0.25 * 4, 4, -1, 0, 0]


def test_a_window_cut_short_is_discounted_by_its_true_length():
    steps = torch.arange(8.0)[:, None]
    rows = dict.fromkeys(("actor", "critic", "action", "final_actor", "final_critic"), steps[..., None])
    rows |= {"reward": steps * 0 + 1, "truncated": steps == 3, "terminated": steps == 4, "valid": steps != 6}
    replay = Replay(rows, size=20, n_step=3, gamma=0.5)
    for _ in range(3):  # wraps around
        replay.add(rows)
    batch = replay.sample(torch.rand(400, 2, generator=torch.Generator().manual_seed(0)))
    found = {
        int(batch["actor"][i]): (
            int(batch["final_critic"][i]),
            float(batch["reward"][i]),
            float(batch["discount"][i]),
        )
        for i in batch["valid"].nonzero()[:, 0]
    }
    assert found == {
        0: (2, 1.75, 0.125),
        1: (3, 1.75, 0.125),
        2: (3, 1.5, 0.25),
        3: (3, 1, 0.5),
        4: (4, 1, 0),
        5: (5, 1, 0.5),
        7: (1, 1.75, 0.125),
    }


@BOTH
@pytest.mark.parametrize(("ends", "value"), [({}, 2.0), ({"terminations.at_once": {}}, 1.0)])
def test_values_converge_on_a_known_mdp(monkeypatch, algo, ends, value):
    """A reward of 1 per step and gamma 0.5: time-outs must not lower the value from 2."""
    task = {
        "episode_seconds": 0.04,
        "observations.actor": None,
        "observations.actor.projected_gravity": {},
        "rewards.one.weight": 50,
    }
    extra = (
        {"algo__initial_temperature": 1e-6, "algo__learning_rate": 0.01, "algo__tau": 0.3}
        if algo == "flashsac"
        else {}
    )
    trainer = toy.trainer(monkeypatch, task | ends, algo=algo, algo__gamma=0.5, **extra)
    for _ in range(25):
        row = trainer.iterate()
    learner, obs = trainer.learner, trainer.env.last.obs["critic"]
    if algo == "ppo":
        found = learner._network(
            learner.flat.views(learner.flat.values), "critic", learner.normalisers["critic"](obs)
        )
    else:
        assert row["updates"] >= 100
        batch, critic = learner._draw_batch(), learner.flats["critic"]
        inputs = torch.cat([batch["critic"], batch["action"]], 1)
        found = (
            learner._values(critic.views(critic.values), learner._running, inputs, True).exp()
            @ learner._atoms
        )
        stored = learner.replay.sample(torch.full((64, 2), 0.5))["reward"]
        found = found * stored.max() / learner._scaled(stored).max()
    assert float(found.detach().mean()) == pytest.approx(value, rel=0.1)


@pytest.mark.parametrize("shape", [(24, 60), (60, 24)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_evens_out_singular_values_and_keeps_their_vectors(shape, dtype):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1, shape[1])
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    found = left.T @ orthogonalised(matrix, dtype) @ right.T
    assert ((found.diag() > 0.6) & (found.diag() < 1.25)).all()
    assert (found - found.diag().diag()).abs().max() < 0.05
    assert not orthogonalised(0 * matrix, dtype).any()


def test_projection_keeps_mass_and_mean():
    generator = torch.Generator().manual_seed(0)
    odds, atoms = (
        torch.rand(9, 101, generator=generator).softmax(1),
        10 * torch.rand(9, 101, generator=generator) - 5,
    )
    moved = flashsac.project(odds, atoms)
    assert torch.allclose(moved.sum(1), torch.ones(9))
    assert torch.allclose(moved @ torch.linspace(-5, 5, 101), (odds * atoms).sum(1), atol=1e-5)
    assert flashsac.project(odds, atoms + 99)[:, -1].tolist() == pytest.approx([1] * 9)


@BOTH
@pytest.mark.parametrize("overlap", [False, True])
def test_it_learns_and_its_policy_is_what_acts(monkeypatch, algo, overlap):
    trainer = toy.trainer(
        monkeypatch,
        {"rewards.reaches.weight": 50},
        algo=algo,
        algo__overlap=overlap,
        algo__gamma=0.5,
        algo__learning_rate=0.005,
    )
    rows = [trainer.iterate() for _ in range(30)]
    env, policy = trainer.env, trainer.learner.policy()
    obs = env.reset()
    for _ in range(8):
        step = env.step(policy(obs["actor"]))
        obs = step.obs
    assert step.reward.mean() > 0.55 and rows[-1]["policy_lag"] == overlap


def test_overlapped_acting_weights_trail_by_exactly_one_update(monkeypatch):
    trainer = toy.trainer(monkeypatch, {"rewards.reaches.weight": 1}, algo__overlap=True)
    for _ in range(3):
        before = trainer.learner.flat.values.detach().clone()
        trainer.iterate()
        assert torch.equal(trainer.learner._acting, before) and not torch.equal(
            trainer.learner.flat.values, before
        )


@pytest.mark.parametrize("muon", [False, True])
def test_a_symmetric_policy_stays_symmetric_through_training(monkeypatch, muon):
    trainer = toy.trainer(monkeypatch, toy.walking(), algo__hidden=[15, 8], algo__muon=muon, algo__bf16=True)
    for _ in range(5):
        trainer.iterate()
    policy, mirrors = trainer.learner.policy(), trainer.env.plan.symmetry

    def mirror(x, name):
        return x[:, mirrors[name].order] * torch.tensor(mirrors[name].signs).float()

    obs = torch.randn(20, trainer.env.obs_sizes["actor"], generator=torch.Generator().manual_seed(0))
    assert policy(obs).abs().mean() > 0.01
    assert torch.allclose(policy(mirror(obs, "actor")), mirror(policy(obs), "action"), atol=1e-4)
    weights = trainer.learner.flat.values.detach()
    assert torch.allclose(weights, trainer.learner._symmetric(weights), atol=1e-6)  # the critic's too


def test_envs_start_out_of_step_and_time_out_apart(monkeypatch):
    trainer = toy.trainer(monkeypatch, {"episode_seconds": 20}, algo__num_envs=64)
    while trainer.iteration * trainer.config.algo.rollout_steps < 60:
        trainer.iterate()
    buffers = trainer.env.buffers
    assert len((buffers["episode_step"] % 25).unique()) > 15
    assert (buffers["time_limit"] - buffers["episode_step"]).float().std() > 200


def test_flashsac_keeps_its_weights_on_their_spheres(monkeypatch):
    trainer = toy.trainer(monkeypatch, {"rewards.reaches.weight": 1}, algo="flashsac")
    for _ in range(3):
        trainer.iterate()
    weights = trainer.learner.state_dict()
    assert torch.allclose(weights["weights.critic.q1.up0"].norm(dim=1), torch.ones(128))
    assert float(weights["weights.actor.pi.down0.norm"].norm()) == pytest.approx(4)


@BOTH
def test_a_nan_leaves_weights_and_normalisers_finite(monkeypatch, algo):
    trainer = toy.trainer(monkeypatch, toy.walking(), algo=algo)
    trainer.iterate()
    trainer.env.backend.qpos[3, 8] = math.nan
    assert trainer.iterate()["broken"] > 0
    trainer.iterate()
    assert all(tensor.isfinite().all() for tensor in trainer.state_dict().values())


@BOTH
def test_a_rollout_that_lost_contacts_never_reaches_the_learner(monkeypatch, algo):
    trainer = toy.trainer(monkeypatch, algo=algo)
    trainer.env.backend.overflow.fill_(True)
    assert not trainer.iterate()["overflow"]
    assert trainer.env.buffers["counter"] == 2 * trainer.config.algo.rollout_steps
    assert trainer.learner.rollout["valid"].all()


def test_a_replay_too_large_for_memory_is_refused_at_the_start(monkeypatch):
    with pytest.raises(SurefootError, match=r"algo.replay_size needs .* GB is free"):
        toy.trainer(monkeypatch, algo="flashsac", algo__replay_size=10**12)


class QueuedClock:
    """Like a GPU: the host only launches, and a mark is reached when the work before it is done."""

    busy_until = 0.0

    def mark(self):
        return self.busy_until

    def seconds(self, start, end):
        return end - start


@BOTH
def test_physics_that_is_only_launched_is_booked_to_backend_step(monkeypatch, algo):
    device = QueuedClock()

    class Launching(toy.Toy):
        def step(self):
            super().step()
            device.busy_until += 0.0055

    trainer = toy.trainer(monkeypatch, backend=Launching, algo=algo)
    trainer.env.stopwatch = Stopwatch(device)
    row = trainer.iterate()
    assert row["time/backend_step_ms"] == row["time/total_ms"] == pytest.approx(5.5)


def test_phases_sum_to_the_total(monkeypatch):
    trainer, ticks = toy.trainer(monkeypatch), iter(range(10**6))
    trainer.env.stopwatch = Stopwatch(HostClock(lambda: next(ticks)))
    row = trainer.iterate()
    assert row["time/env_step_ms"] == sum(row[f"time/{phase}_ms"] for phase in PHASES)
    assert row["time/total_ms"] == row["time/env_step_ms"] + row["time/policy_ms"] + row["time/update_ms"]
    assert row["time/total_ms"] == 1000 * (next(ticks) - 1) / 10
