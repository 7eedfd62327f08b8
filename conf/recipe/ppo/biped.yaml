initial_std: 0.45
entropy: 0.0005
gamma: 0.975
lam: 0.85
clip: 0.3
target_kl: 0.05
hidden: [256, 128]
epochs: 4
minibatches: 3
rollout_steps: 12
cpu: {num_envs: 512, max_iterations: 1100, anneal: [650, 1100]}
cuda: {max_iterations: 700, anneal: [400, 700]}
