"""Each adapter, driven by a real outside library."""

import numpy as np
import torch

import surefoot
from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import find_checkpoint
from surefoot.runs.foreign import load_foreign


def make():
    """A task that is learned in a moment: the reward is for moving less."""
    task = {"task.rewards": None, "task.rewards.action_rate.weight": -5, "task.episode_seconds": 0.2}
    return surefoot.make("go2_joystick_flat", "mujoco", 16, overrides=task)


def test_gymnasium_resets_in_the_same_step_and_repeats_under_a_seed():
    from gymnasium.vector import AutoresetMode
    from gymnasium.wrappers.vector import RecordEpisodeStatistics

    from surefoot.adapters.gymnasium import GymnasiumEnv

    env = RecordEpisodeStatistics(GymnasiumEnv(make()))
    first, _ = env.reset(seed=3)
    for _ in range(10):
        obs, _, _, truncated, info = env.step(np.full((16, 12), 0.5))
    assert env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP and env.observation_space.contains(obs)
    assert truncated.all() and (info["final_obs"][:, -1] == 0.5).all() and not obs[:, -1].any()
    assert (info["episode"]["l"] == 10).all() and np.array_equal(env.reset(seed=3)[0], first)


def test_skrl_learns_through_the_gymnasium_adapter():
    from skrl.agents.torch.ppo import PPO
    from skrl.envs.wrappers.torch import wrap_env
    from skrl.memories.torch import RandomMemory
    from skrl.trainers.torch import SequentialTrainer
    from skrl.utils.model_instantiators.torch import deterministic_model, gaussian_model

    from surefoot.adapters.gymnasium import GymnasiumEnv

    torch.manual_seed(0)
    env = wrap_env(GymnasiumEnv(make()), "gymnasium", verbose=False)
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space, "device": "cpu"}
    network = [{"name": "net", "input": "STATES", "layers": [16], "activations": "tanh"}]
    models = {
        "policy": gaussian_model(**spaces, network=network, output="ACTIONS"),
        "value": deterministic_model(**spaces, network=network, output="ONE"),
    }
    settings = {
        "rollouts": 10,
        "learning_rate": 0.01,
        "discount_factor": 0.5,
        "experiment": {"write_interval": 0, "checkpoint_interval": 0},
    }
    agent = PPO(models, RandomMemory(10, 16, "cpu"), cfg=settings, **spaces)
    SequentialTrainer(
        env,
        agent,
        cfg={
            "timesteps": 150,
            "headless": True,
            "disable_progressbar": True,
            "close_environment_at_exit": False,
        },
    ).train()
    assert models["policy"].log_std_parameter.mean() < -0.1


def test_rsl_rl_learns_and_its_checkpoint_evaluates_and_fine_tunes(cli, refused, tiny, brief, tmp_path):
    from rsl_rl.runners import OnPolicyRunner

    from surefoot.adapters.rsl_rl import RslRlEnv

    torch.manual_seed(0)
    model = {"class_name": "MLPModel", "hidden_dims": [16, 8], "activation": "elu", "obs_normalization": True}
    settings = {
        "num_steps_per_env": 10,
        "save_interval": 99,
        "obs_groups": {"actor": ["actor"], "critic": ["critic"]},
        "algorithm": {
            "class_name": "PPO",
            "gamma": 0.5,
            "entropy_coef": 0,
            "learning_rate": 0.01,
            "schedule": "fixed",
        },
        "actor": model | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": 1.0}},
        "critic": dict(model),
    }
    env = RslRlEnv(make())
    runner = OnPolicyRunner(env, settings)
    runner.learn(10, init_at_random_ep_len=True)
    runner.save("model.pt")
    loaded, obs = load_foreign(tmp_path / "model.pt"), env.get_observations()
    assert loaded.std.mean() < 0.95
    assert torch.allclose(loaded.network(obs["actor"]), runner.get_inference_policy()(obs), atol=1e-4)

    status, _, warning = cli("eval", "--policy=model.pt", "--task=go2_joystick_flat", *brief)
    assert status == 0 and warning.count("\n") == 1
    assert (
        cli(
            "train", *tiny, "--init-from=model.pt", "algo.learning_rate=1e-5", "algo.epochs=1", "run.dir=run"
        )[0]
        == 0
    )
    tuned = Checkpoint.load(find_checkpoint("run")).policy
    assert torch.allclose(tuned(obs["actor"]), loaded.network(obs["actor"]), atol=0.02)
