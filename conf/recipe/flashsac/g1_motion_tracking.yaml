gamma: 0.99
cuda: {max_iterations: 3000}
