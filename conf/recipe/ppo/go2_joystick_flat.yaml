max_iterations: 100
anneal: [70, 100]
