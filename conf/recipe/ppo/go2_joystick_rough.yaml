cpu: {max_iterations: 1100, anneal: [900, 1100]}
cuda: {max_iterations: 1100, anneal: [900, 1100]}
