initial_std: 0.3
entropy: 0.002
gamma: 0.98
lam: 0.85
clip: 0.3
target_kl: 0.05
epochs: 4
minibatches: 3
rollout_steps: 12
cpu: {num_envs: 512, hidden: [256, 128], max_iterations: 500, anneal: [350, 500]}
cuda: {hidden: [512, 256, 128], max_iterations: 3000, anneal: [2400, 3000]}
