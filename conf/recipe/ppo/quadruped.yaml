# Short rollouts and a short advantage horizon learn a gait from the fewest steps.
initial_std: 0.8
gamma: 0.96
lam: 0.8
hidden: [128, 128]
epochs: 4
minibatches: 3
rollout_steps: 12
cpu: {max_iterations: 400, anneal: [300, 400]}
cuda: {max_iterations: 400, anneal: [300, 400]}
