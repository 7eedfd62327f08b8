cpu: {max_iterations: 1900, anneal: [1100, 1900]}
