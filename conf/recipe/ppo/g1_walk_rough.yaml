max_iterations: 2500
anneal: [1800, 2500]
