"""As much of the CUDA path as can run without a GPU."""

import pytest
import torch
import toy

from surefoot.config import build, compose, documents
from surefoot.core import graphs
from surefoot.learn.flashsac import FlashSac
from surefoot.learn.ppo import Ppo
from surefoot.sim.protocol import Backend
from surefoot.task.env import Env


class Idle(Backend):
    traced = True
    step = restart = refresh = upload = lambda *_: None


@pytest.mark.parametrize("algo", documents.shipped("algo"))
@pytest.mark.parametrize("task", ["g1_walk_rough", "g1_motion_tracking"])
def test_an_iteration_reads_no_value_and_mixes_no_devices(monkeypatch, task, algo):
    """Tensors on the meta device have no values, and refuse to mix with those on the CPU."""
    monkeypatch.setattr(graphs.Execution, "fuse", lambda self, function: function)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(Env, "statistics", lambda self, extra: {"overflow": 0})  # the one read
    small = {"algo.num_envs": 4, "algo.rollout_steps": 3} | (
        {"algo.warmup_steps": 1} if algo == "flashsac" else {}
    )
    config = compose.compose({"task": task, "algo": algo, **small})
    plan = build.plan(config.task)
    env = Env(plan, Idle(plan.request, 4, config.sim, torch.device("meta")))
    env.reset()
    learner = (Ppo if algo == "ppo" else FlashSac)(env, config.algo)
    learner.iterate()
    assert {tensor.device.type for tensor in learner.state_dict().values()} == {"meta"}


@pytest.mark.parametrize("algo", documents.shipped("algo"))
def test_the_warm_up_before_a_capture_leaves_no_trace(monkeypatch, algo):
    def replayed(self, function, state):
        warm = []

        def call():
            if not warm:
                warm.append(graphs.warm_up(function, state))
            function()

        return call

    plain = toy.trainer(monkeypatch, toy.walking(), algo=algo)
    monkeypatch.setattr(graphs.Execution, "graph", replayed)
    warmed = toy.trainer(monkeypatch, toy.walking(), algo=algo)
    for _ in range(2):
        plain.iterate(), warmed.iterate()
    for name, tensor in plain.state_dict().items():
        assert torch.equal(tensor, warmed.state_dict()[name]), name


@pytest.mark.parametrize("algo", documents.shipped("algo"))
def test_functionalised_graphs_give_the_eager_result(monkeypatch, algo):
    """aot_eager is the front half of the compiler that CUDA uses: it rewrites every in-place edit."""
    monkeypatch.setitem(graphs.COMPILERS, "cpu", "aot_eager")
    task = {"rewards.action_rate.weight": -1, "symmetric": True}
    eager, traced = (toy.trainer(monkeypatch, task, backend, algo=algo) for backend in (toy.Toy, toy.Traced))
    for _ in range(2 if algo == "ppo" else 1):
        eager.iterate(), traced.iterate()
    for name, tensor in eager.state_dict().items():
        assert torch.allclose(tensor, traced.state_dict()[name], atol=1e-3), name
