cpu: {max_iterations: 1700, anneal: [1000, 1700]}
