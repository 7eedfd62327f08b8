cpu: {max_iterations: 5000, anneal: [3500, 5000]}
cuda: {max_iterations: 2500, anneal: [1800, 2500]}
