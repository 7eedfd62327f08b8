"""An env for rsl_rl's runners. The observation groups are "actor" and "critic"."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict
from torch import Tensor

from surefoot.task.env import Env


class RslRlEnv(VecEnv):
    def __init__(self, env: Env) -> None:
        self.env, self.num_envs, self.num_actions, self.device = (
            env,
            env.num_envs,
            env.action_size,
            env.device,
        )
        self.max_episode_length, self.cfg = env.plan.episode_steps, env.plan.spec.model_dump(mode="json")
        self._obs = env.reset()

    @property
    def episode_length_buf(self) -> Tensor:
        return self.env.buffers["episode_step"]

    @episode_length_buf.setter
    def episode_length_buf(self, _: Tensor) -> None:
        """rsl_rl sets random lengths to spread time-outs. Clocks read this one, so it stays true."""
        self.env.stagger()

    def get_observations(self) -> TensorDict:
        return TensorDict(self._obs, batch_size=[self.num_envs])

    def step(self, actions: Tensor) -> tuple[TensorDict, Tensor, Tensor, dict[str, Any]]:
        step = self.env.step(actions)
        self._obs = step.obs
        done = (step.terminated | step.truncated).to(torch.long)
        return self.get_observations(), step.reward, done, {"time_outs": step.truncated}
