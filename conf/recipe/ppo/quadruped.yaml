# A short advantage horizon learns a gait from the fewest steps. Rollouts shorter than 12 learn worse.
initial_std: 0.8
gamma: 0.96
lam: 0.8
clip: 0.3
target_kl: 0.05
hidden: [128, 128]
epochs: 4
minibatches: 3
rollout_steps: 12
max_iterations: 170
anneal: [120, 170]
cpu: {num_envs: 512}
