# FlashSAC. The `cpu` and `cuda` sections go by where the learner runs; recipes override all of this.
rollout_steps: 8
gamma: 0.97
n_step: 3
action_range: 3.0
initial_temperature: 0.01
target_std: 0.15
cpu:
  num_envs: 256
  max_iterations: 1500
  updates_per_step: 3
  batch_size: 384
  replay_size: 400000
  warmup_steps: 24
  actor_width: 64
  critic_width: 96
  blocks: 1
  learning_rate: 0.001
  decay_updates: 16000
  tau: 0.05
cuda:
  num_envs: 2048
  max_iterations: 1000
  updates_per_step: 4
  batch_size: 2048
  replay_size: 2000000
  warmup_steps: 24
  actor_width: 128
  critic_width: 256
  blocks: 2
  learning_rate: 0.0003
  decay_updates: 100000
  tau: 0.05
