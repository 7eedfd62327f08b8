gamma: 0.95
action_range: 2.5
target_std: 0.2
cpu: {max_iterations: 550}
