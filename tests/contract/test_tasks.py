"""The shipped tasks, and users' own, on the lane's engine."""

import json
from pathlib import Path

import budget
import pytest
import torch

import surefoot
from surefoot import quat
from surefoot.config.documents import shipped
from surefoot.core.graphs import Execution
from surefoot.play import evaluate, subject
from surefoot.runs.checkpoint import Checkpoint

EXAMPLES = Path(__file__).parents[2] / "examples"
DEMOS = Path(subject.__file__).parent / "demos"
TINY = ["algo.num_envs=4", "algo.rollout_steps=4", "algo.max_iterations=2"]
BRIEF = [
    "--num-envs=2",
    "task.gate.trials.stand=null",
    "task.gate.trials.pushed=null",
    "task.gate.limits.stand_drift=null",
]


def noise(env, steps):
    return torch.randn(steps, *env.action.shape, generator=torch.Generator().manual_seed(0)).to(env.device)


def make(sim, task="go2_joystick_flat", num_envs=4, **overrides):
    """Eager terms, which give the traced result and start sooner."""
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return surefoot.make(task, sim, num_envs, overrides={"debug": True, "sim.deterministic": True, **changes})


@pytest.mark.parametrize(("task", "demo"), [("go2_joystick_flat", "go2"), ("g1_walk_flat", "g1")])
def test_a_task_has_the_fingerprint_that_its_demo_was_trained_with_on_mujoco(cli, sim, task, demo):
    from surefoot.task.abi import fingerprint

    assert cli("check", "--task", task, "--sim", sim, "--json", "check.json")[0] == 0
    checked = json.loads(Path("check.json").read_text())
    assert checked["fingerprint"] == fingerprint(Checkpoint.load(DEMOS / f"{demo}.safetensors").abi)
    assert checked["privileged"] == {}


def test_a_policy_trained_on_mujoco_walks_here(sim):
    walker = subject.from_run(Checkpoint.load(DEMOS / "go2.safetensors"), {"sim": sim})
    found = evaluate.run_trial(walker, walker.task.gate.trials["walk"].model_copy(update={"seconds": 5}), 8)
    assert found["falls_per_20s"] == 0 and found["lin_vel_error"] < 0.25 and found["mean_swing_s"] > 0.12


def test_the_same_seed_gives_the_same_bits_and_buffers_stay_put(sim):
    envs = [make(sim, task__episode_seconds=0.2) for _ in range(2)]
    assert torch.equal(envs[0].reset()["actor"], envs[1].reset()["actor"])
    with budget.same_addresses(envs[0]):
        for action in noise(envs[0], 25):
            one, other = (env.step(action) for env in envs)
            assert torch.equal(one.obs["critic"], other.obs["critic"]) and torch.equal(
                one.reward, other.reward
            )


def test_an_auto_reset_env_equals_a_fresh_one(sim):
    used, fresh = (make(sim, task__episode_seconds=0.2) for _ in range(2))
    used.reset()
    for action in noise(used, 10):
        step = used.step(action)
    fresh.buffers["counter"].fill_(10)
    fresh.reset()
    assert step.truncated.all()
    for name in used.state_dict().keys() - {"ctrl", "reward", "truncated", "valid", "moved"}:
        assert torch.allclose(used.state_dict()[name].float(), fresh.state_dict()[name].float(), atol=1e-5), (
            name
        )


def test_observations_do_not_change_with_heading(sim):
    turned = []
    for yaw in (0, 2):
        tilt = {"yaw": [yaw, yaw], "pitch": [0.3, 0.3], "z": [0.3, 0.3]}
        env = make(sim, task__events__scatter_root=tilt)
        env.reset()
        turned.append([env.step(action).obs["critic"] for action in noise(env, 5)][-1])
    assert quat.yaw(env.backend.qpos[:, 3:7]).mean() > 1.5 and turned[0][:, 3].min() > 0.2
    assert torch.allclose(*turned, atol=5e-3)


@pytest.mark.parametrize("control", ["velocity", "torque"])
def test_velocity_and_torque_motors_do_what_they_are_told(sim, control):
    motor = {"joints": "FL_hip_joint", "control": control, "damping": 2, "effort": 50, "armature": 10}
    actions = {"joint_position": None, f"joint_{control}": {"joints": "FL_hip_joint"}}
    env = make(
        sim, task__robot__motors__own=motor, task__actions=actions, task__symmetric=False, task__events__gains=None,
        task__events__scatter_root__z=[2, 2],
    )  # fmt: skip
    env.reset()
    env.step(torch.full((4, 1), 5.0))
    speed = {"velocity": 2 * 5, "torque": 5}[control] / 10 * 0.02
    assert env.backend.qvel[:, 6].tolist() == pytest.approx([speed] * 4, rel=0.15)


def test_robots_stand_on_the_terrain_where_terms_say_the_ground_is(sim):
    terrain = {"levels": 2, "tile": 3, "kinds": ["slope_up", "stairs_down"]}
    scatter = {"x": [0.3, 0.3], "y": [-0.1, -0.1], "z": [0.05, 0.05]}
    env = make(sim, "go2_joystick_rough", task__terrain=terrain, task__events__scatter_root=scatter)
    env.reset()
    for _ in range(40):
        step = env.step(torch.zeros(4, 12))
    height, touching = step.obs["critic"][:, -8:].cpu().chunk(2, 1)
    assert env.backend.qpos[:, 2].std() > 0.1 and touching.sum() >= 12
    assert (height[touching > 0] - 0.02).abs().max() < 0.025


def test_ppo_trains_and_evaluates_with_a_reward_from_outside_the_package(cli, sim):
    own = ["--task", EXAMPLES / "my_task.yaml", "--terms", EXAMPLES / "my_terms.py"]
    assert cli("train", "--sim", sim, *own, *TINY, "run.dir=run")[0] == 0
    assert json.loads(Path("run/metrics.jsonl").read_text().splitlines()[-1])["rewards/feet_apart"] > 0.1
    status, out, _ = cli("eval", "--run", "run", "--sim", sim, *BRIEF, "task.gate.trials.walk.seconds=0.2")
    assert status == 0 and "Gate not passed" in out


def test_flashsac_tracks_past_its_warm_up(cli, sim):
    settings = [
        "algo.num_envs=4",
        "algo.max_iterations=8",
        "algo.warmup_steps=8",
        "algo.batch_size=16",
        "algo.replay_size=1000",
    ]
    assert (
        cli(
            "train",
            "--algo=flashsac",
            "--task=g1_motion_tracking",
            "--sim",
            sim,
            *settings,
            "algo.updates_per_step=2",
            "run.dir=run",
        )[0]
        == 0
    )
    row = json.loads(Path("run/metrics.jsonl").read_text().splitlines()[-1])
    assert row["updates"] >= 100 and 0 < row["critic_loss"] < 5 and row["time/backend_step_ms"] > 0


@pytest.mark.parametrize("algo", shipped("algo"))
@pytest.mark.parametrize("task", shipped("task"))
def test_every_task_trains_and_evaluates_with_every_algorithm(cli, sim, task, algo, monkeypatch):
    """What docs/support.md calls Tested. The two tests above cover tracing, which is slow to start."""
    monkeypatch.setattr(Execution, "fuse", lambda self, function: function)
    changes = ["task.motion=steps"] * ("tracking" in task) + ["task.terrain.levels=1"] * ("rough" in task)
    changes += ["algo.warmup_steps=4", "algo.batch_size=8", "algo.replay_size=99"] * (algo == "flashsac")
    assert cli("train", "--task", task, "--algo", algo, "--sim", sim, *TINY, *changes, "run.dir=run")[0] == 0
    brief = [*BRIEF, "task.gate.trials.walk.seconds=0.1"] if "tracking" not in task else ["--num-envs=2"]
    assert cli("eval", "--run=run", "--sim", sim, *brief, "--json=gate.json")[0] == 0
    assert json.loads(Path("gate.json").read_text())["action_rate"] > 0
