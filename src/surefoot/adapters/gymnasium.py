"""A Gymnasium `VectorEnv` over NumPy arrays."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from surefoot.task.env import Env


class GymnasiumEnv(VectorEnv[Any, Any, Any]):
    """Resets within the step that ends an episode; `info["final_obs"]` has the state before it.

    The observation is the actor's. `action_range` only declares the space; actions are not clipped.
    """

    def __init__(self, env: Env, action_range: float = 3.0) -> None:
        self.env, self.num_envs = env, env.num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (env.obs_sizes["actor"],))
        self.single_action_space = spaces.Box(-action_range, action_range, (env.action_size,))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if options:
            raise ValueError(f"reset takes no options, but got {', '.join(options)}")
        return self.env.reset(seed)["actor"].cpu().numpy(), {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        step = self.env.step(torch.as_tensor(actions))
        tensors = (
            step.obs["actor"],
            step.reward,
            step.terminated,
            step.truncated,
            step.final_obs["actor"],
            step.valid,
        )
        obs, reward, terminated, truncated, final, valid = (tensor.cpu().numpy() for tensor in tensors)
        done = terminated | truncated
        info: dict[str, Any] = {"valid": valid, "_valid": np.ones_like(valid)}
        if done.any():
            info |= {"final_obs": final, "_final_obs": done, "final_info": {}, "_final_info": done}
        return obs, reward, terminated, truncated, info
