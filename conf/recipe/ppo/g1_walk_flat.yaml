cpu: {max_iterations: 1500, anneal: [900, 1500]}
