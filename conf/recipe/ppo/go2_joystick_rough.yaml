# Levels rise once per episode, so this needs time in each env more than it needs envs.
max_iterations: 1000
anneal: [800, 1000]
cpu: {num_envs: 256}
