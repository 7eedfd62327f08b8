# PPO. The `cpu` and `cuda` sections go by where the learner runs; recipes override all of this.
rollout_steps: 24
gamma: 0.97
lam: 0.95
clip: 0.2
entropy: 0.005
initial_std: 0.5
learning_rate: 0.001
target_kl: 0.025
max_grad_norm: 1.0
muon: true
activation: silu
hidden: [256, 128]
cpu: {num_envs: 256, max_iterations: 500, epochs: 5, minibatches: 4}
cuda: {num_envs: 4096, max_iterations: 500, epochs: 5, minibatches: 4}
