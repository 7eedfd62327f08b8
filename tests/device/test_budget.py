"""The hot-path budget on CUDA, and that each check can fail."""

import budget
import pytest
import torch

import surefoot
from surefoot.config import build, compose
from surefoot.core import rng
from surefoot.learn.runner import Trainer


def trainer(**changes):
    config = compose.compose({"sim": "mjwarp", "algo.num_envs": 512, "task.episode_seconds": 0.5, **changes})
    made = Trainer(config, build.plan(config.task))
    for _ in range(6):
        made.iterate()
    return made


@pytest.mark.parametrize("algo", ["ppo", "flashsac"])
@pytest.mark.parametrize("task", ["g1_walk_flat", "g1_motion_tracking", "go2_joystick_rough"])
def test_a_long_rollout_and_its_updates_keep_the_budget(task, algo):
    made = trainer(task=task, algo=algo)
    env, learner = made.env, made.learner
    with budget.no_cuda_allocation(), budget.no_synchronisation(), budget.same_addresses(env):
        for _ in range(20):
            learner._row.zero_()
            for _ in range(made.config.algo.rollout_steps):
                learner._act(), env.advance(), learner._record()
            learner._receive(), learner._learn(), learner._publish()
    assert env.execution.captured and env.statistics()["episode_seconds"] <= 0.5


def test_each_check_fails_on_a_planted_violation():
    env = surefoot.make("go2_joystick_flat", "mjwarp", 8)
    with pytest.raises(AssertionError, match="allocator"), budget.no_cuda_allocation():
        env.action + 1
    with pytest.raises(RuntimeError, match="synchroniz"), budget.no_synchronisation():
        env.action[0, 0].item()
    with pytest.raises(AssertionError, match="moved"), budget.same_addresses(env):
        env.action = env.action.clone()


def test_captured_stages_give_the_eager_result():
    settings = {"sim.deterministic": True, "task.episode_seconds": 0.1}
    envs = [
        surefoot.make("g1_walk_flat", "mjwarp", 16, overrides=settings | {"debug": debug})
        for debug in (True, False)
    ]
    assert torch.allclose(*(env.reset()["actor"] for env in envs), atol=1e-5)
    for _ in range(12):
        steps = [env.step(torch.full((16, 29), 0.1)) for env in envs]
        assert torch.allclose(*(step.obs["actor"] for step in steps), atol=1e-2)


def test_the_integer_stream_is_that_of_the_cpu():
    inputs = rng.keys("envs", range(1000)), torch.tensor(12345), rng.keys("term", range(50))

    def bits(envs, counter, components):
        return rng.bits(rng.rows(envs, counter), components)

    on_cuda = torch.compile(bits, fullgraph=True)(*(tensor.cuda() for tensor in inputs))
    assert torch.equal(on_cuda.cpu(), bits(*inputs))


@pytest.mark.parametrize("algo", ["ppo", "flashsac"])
def test_cpu_physics_feeds_a_cuda_learner_through_pinned_buffers(algo):
    made = trainer(sim="mujoco", algo=algo, **{"algo.device": "cuda", "algo.num_envs": 64})
    assert made.learner.rollout["actor"].is_pinned() and made.iterate()["policy_lag"] == 1
    assert all(tensor.isfinite().all() for tensor in made.learner.state_dict().values())
