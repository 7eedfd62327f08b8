import math

import budget
import pytest
import torch
import toy

from surefoot import SurefootError, observation, q, reward, uniform
from surefoot.core import rng


@reward
def root_of_action(action=q.action()):
    return action[:, 0].sqrt()


@observation
def log_of_action(action=q.action()):
    return (action + 1).log()


@observation
def dice(draw=uniform(3)):
    return draw


def actions(steps, envs=4):
    return torch.randn(steps, envs, 2, generator=torch.Generator().manual_seed(1))


def test_a_time_out_gives_the_true_final_observation():
    short, long = (toy.env(toy.walking() | {"episode_seconds": s, "events.push": None}) for s in (0.2, 9))
    for action in actions(10):
        cut, uncut = short.step(action), long.step(action)
    assert cut.truncated.all() and not cut.terminated.any() and not uncut.truncated.any()
    for group in ("actor", "critic"):
        assert torch.equal(cut.final_obs[group], uncut.obs[group])
        assert not torch.equal(cut.obs[group], uncut.obs[group])


def test_poisoned_state_does_not_survive_a_reset():
    changes = toy.walking() | {"rewards.feet_air_time.weight": 1}
    clean, poisoned = toy.env(changes), toy.env(changes)
    kept = {"counter", "env_keys", "reward_weights", "field.mass", "field.com"}
    for name, tensor in poisoned.state_dict().items():
        if name not in kept and not name.startswith("baseline."):
            tensor.fill_(1)
    assert torch.equal(clean.reset()["actor"], poisoned.reset()["actor"])
    for action in actions(15):
        one, other = clean.step(action), poisoned.step(action)
        assert torch.equal(one.reward, other.reward) and torch.equal(one.obs["critic"], other.obs["critic"])


def test_resetting_other_envs_leaves_an_env_bit_identical():
    calm, busy = toy.env(toy.walking()), toy.env(toy.walking())
    for index, action in enumerate(actions(25)):
        busy.backend.qpos[1 + index % 3, 2] = -5
        busy.backend.qpos[1 + index % 3, 3:7] = torch.tensor([0.0, 1, 0, 0])
        one, other = calm.step(action), busy.step(action)
        assert other.terminated[1:].any()
        assert torch.equal(one.obs["actor"][0], other.obs["actor"][0]) and one.reward[0] == other.reward[0]


def test_draws_depend_only_on_seed_term_env_and_step():
    def draws(changes=None, **options):
        env = toy.env(
            {"observations.actor": None, **(changes or {}), "observations.actor.dice": {}}, **options
        )
        return env.step(torch.zeros(env.num_envs, 2)).obs["actor"][:, -3:]

    plain = draws(num_envs=6)
    assert torch.equal(draws(num_envs=3), plain[:3])
    assert torch.equal(draws(num_envs=2, first_env=4), plain[4:])
    assert torch.equal(draws({"observations.actor.before": {"term": "dice"}}, num_envs=6), plain)
    assert not torch.equal(draws(num_envs=6, seed=1), plain)


def test_the_hash_is_splitmix64_and_its_draws_are_uniform_and_uncorrelated():
    def reference(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        return (x ^ x >> 27) * 0x94D049BB133111EB % 2**64

    envs, components = rng.keys("a", range(2000)), rng.keys("b", range(8))
    expected = reference(
        reference((int(envs[5]) + 7 * 0x9E3779B97F4A7C15) % 2**64) ^ int(components[2]) % 2**64
    )
    assert int(rng.bits(rng.rows(envs, torch.tensor(7)), components)[5, 2]) % 2**64 == expected
    unit = torch.cat([rng.uniform(rng.rows(envs, torch.tensor(step)), components) for step in range(3)], 1)
    assert unit.min() > 0 and unit.max() < 1
    assert (unit.histc(10, 0, 1) / unit.numel() - 0.1).abs().max() < 0.006
    assert (unit.T.corrcoef() - torch.eye(24)).abs().max() < 0.09
    assert rng.to_normal(unit).std() == pytest.approx(1, abs=0.02)


def test_a_seeded_reset_equals_a_fresh_env():
    used, fresh = toy.env(toy.walking()), toy.env(toy.walking(), seed=5)
    for action in actions(7):
        used.step(action)
    used.reset(seed=5)
    for action in actions(12):
        assert torch.equal(used.step(action).obs["actor"], fresh.step(action).obs["actor"])


def test_history_is_oldest_first_and_delay_shifts_it():
    entry = {"term": "last_action", "history": 2, "delay": [1, 1], "clip": [0, 2.5], "scale": 10}
    env = toy.env({"observations.actor": None, "observations.actor.past": entry})
    seen = [env.step(torch.full((4, 2), float(n))).obs["actor"][0, ::2].tolist() for n in range(1, 11)]
    assert seen[:4] == [[0, 0], [0, 10], [10, 20], [20, 25]]
    assert seen[9] == [0, 0]  # a new episode


def test_noise_changes_each_step_and_bias_each_episode_and_the_critic_has_neither():
    env = toy.env(
        {"observations.actor.joint_pos.noise": 0.1, "observations.actor.last_action.bias": 0.2}, 200
    )
    steps = [env.step(torch.zeros(200, 2)) for _ in range(11)]
    error = torch.stack([step.obs["actor"] - step.obs["critic"] for step in steps])
    assert 0.09 < error[..., :2].abs().max() <= 0.1001 and 0.18 < error[..., 2:].abs().max() <= 0.2
    assert (error[0, :, :2] != error[1, :, :2]).all()
    assert torch.equal(error[0, :, 2:], error[8, :, 2:]) and (error[8, :, 2:] != error[9, :, 2:]).all()


def test_an_action_is_clipped_scaled_and_delayed_by_whole_substeps():
    env = toy.env({"actions.joint_position": {"scale": 0.5, "clip": [-1, 1], "delay": [0, 0.02]}}, 200)
    env.step(torch.full((200, 2), 3.0))
    ctrl = env.backend.ctrl[..., 0]
    assert ctrl.unique().tolist() == pytest.approx([0.1, 0.6])
    assert (ctrl.diff() >= 0).all() and (ctrl < 0.2).sum(1).unique().tolist() == [0, 1, 2, 3, 4]


def test_the_torque_speed_limit_removes_only_driving_torque():
    env = toy.env({"actions": None, "actions.speed_limited_position": {}}, 3)
    env.backend.qvel[:, 6] = torch.tensor([0.0, 15, -15])
    env.step(torch.full((3, 2), 5.0))
    torque = 20 * (env.backend.ctrl[:, 0, 0] - 0.1) - torch.tensor([0.0, 15, -15])
    assert torque.tolist() == pytest.approx([100, 10, 115])


def test_air_time_is_reported_when_a_foot_lands():
    env = toy.env({"episode_seconds": 9, "commands.twist.vx": [1, 1], "metrics.mean_swing_s": {}})
    for height in [-2] * 3 + [2] * 6 + [-2] * 3:
        env.step(torch.full((4, 2), float(height)))
    assert env.statistics()["metrics/mean_swing_s"] == pytest.approx(6 * 0.02)


def test_a_heading_command_turns_towards_its_bearing():
    env = toy.env({"commands.twist": {"heading": 1, "yaw_rate": [-9, 9], "every": [5, 5]}})
    bearing = 2 * math.pi * env.buffers["commands.twist.drawn"][:, 3]
    env.backend.qpos[:, 3], env.backend.qpos[:, 6] = ((bearing - 0.4) / 2).cos(), ((bearing - 0.4) / 2).sin()
    env.step(torch.zeros(4, 2))
    assert env.buffers["commands.twist"][:, 2].tolist() == pytest.approx([0.2] * 4, abs=1e-5)


def test_pushes_and_commands_keep_their_intervals():
    changes = {
        "episode_seconds": 9,
        "events.push": {"when": "interval", "every": [0.1, 0.1]},
        "commands.twist.every": [0.2, 0.2],
    }
    env, seen = toy.env(changes), []
    for _ in range(22):
        seen.append([float(env.backend.qvel[0, 0]), float(env.buffers["commands.twist"][0, 0])])
        env.step(torch.zeros(4, 2))
    pushed, redrawn = (
        (column.nonzero() + 1).flatten().tolist() for column in torch.tensor(seen).diff(dim=0).T
    )
    assert pushed == [6, 11, 16, 21] and redrawn == [10, 20]


def test_curricula_change_weights_and_ranges_in_place():
    env = toy.env(
        {
            "rewards.alive.weight": 1,
            "commands.twist": {"every": [0, 0], "vx": [0, 0]},
            "curricula.ramp": {"target": "rewards.alive.weight", "steps": [1, 3], "start": 0, "end": 100},
            "curricula.stages": {"target": "commands.twist.vx", "steps": [4], "values": [[2, 2]]},
        }
    )
    with budget.same_addresses(env):
        seen = [
            (float(env.step(torch.zeros(4, 2)).reward[0]), float(env.buffers["commands.twist"][0, 0]))
            for _ in range(5)
        ]
    assert [reward for reward, _ in seen] == pytest.approx([0.02, 0, 1, 2, 2])
    assert [vx for _, vx in seen] == [0, 0, 0, 2, 2]


def test_reset_randomisation_starts_from_the_startup_value_and_never_compounds():
    event = {"term": "mass", "bodies": "trunk"}
    env = toy.env(
        {
            "events.a": {**event, "when": "startup", "add": [1, 1]},
            "events.b": {**event, "when": "reset", "scale": [3, 3]},
        }
    )
    for _ in range(5):
        env.reset()
    assert env.backend.fields["mass"][0].tolist() == [6, 1, 1]


@pytest.mark.parametrize(
    ("culprit", "changes", "action"),
    [
        ("the physics", {}, 0.5),
        ("the action", {}, math.nan),
        ("rewards.root_of_action", {"rewards.root_of_action.weight": 1}, -0.5),
        ("observations.critic.log_of_action", {"observations.critic.log_of_action": {}}, -2),
    ],
)
def test_one_bad_value_resets_one_env_and_reaches_nothing_else(culprit, changes, action):
    env = toy.env(toy.walking() | {"symmetric": False} | changes)
    steps = [env.step(torch.full((4, 2), 0.5))]
    if culprit == "the physics":
        env.backend.qvel[2, 1] = math.inf
    steps.append(env.step(torch.tensor([[0.5, 0.5], [0.5, 0.5], [action, 0.5], [0.5, 0.5]])))
    steps += [env.step(torch.full((4, 2), 0.5)) for _ in range(2)]
    assert steps[1].valid.tolist() == [True, True, False, True] and steps[3].valid.all()
    assert steps[1].terminated[2] or steps[2].terminated[2]
    assert all(t.isfinite().all() for s in steps for t in (s.reward, *s.obs.values(), *s.final_obs.values()))
    assert all(map(math.isfinite, env.statistics().values()))
    assert env.guard.culprit == culprit and env.guard.dump()["env"] == 2


def test_traced_stages_give_the_eager_result():
    eager, traced = toy.env(toy.walking()), toy.env(toy.walking(), backend=toy.Traced)
    assert traced.execution.traced and not toy.env(backend=toy.Traced, debug=True).execution.traced
    for action in actions(25):
        one, other = eager.step(action), traced.step(action)
        assert torch.equal(one.obs["actor"], other.obs["actor"]) and torch.equal(one.reward, other.reward)
        assert torch.equal(one.final_obs["critic"], other.final_obs["critic"])
    assert eager.statistics() == traced.statistics()


def test_a_step_keeps_its_values_and_a_wrong_action_shape_is_refused():
    env = toy.env()
    first = env.step(torch.ones(4, 2))
    env.step(torch.zeros(4, 2))
    assert first.obs["actor"][0, 2] == 1
    with pytest.raises(SurefootError, match=r"\(4, 2\), not \(2,\)"):
        env.step(torch.zeros(2))


@pytest.mark.parametrize(
    ("term", "fields"),
    [
        *(
            (name, [name])
            for name in ("friction", "mass", "com", "armature", "joint_friction", "effort_limit", "gravity")
        ),
        ("gains", ["stiffness", "damping"]),
    ],
)
def test_each_randomisation_spreads_its_fields_over_envs_and_selected_parts(term, fields):
    extra = {"bodies": "feet"} if term in ("friction", "mass", "com") else {}
    env = toy.env(
        {f"events.{term}": {"when": "reset", **extra, **({"scale": [0.5, 2]} if term == "mass" else {})}}, 50
    )
    assert [*env.backend.fields] == fields == [*env.plan.request.reset_fields]
    for values in env.backend.fields.values():
        assert (values[:, -2:].std(0) > 0.005).all() and (
            term == "gravity" or term == "com" or (values > 0).all()
        )
        assert term not in ("mass", "com") or not values[:, 0].std(0).any()  # the trunk was not selected
