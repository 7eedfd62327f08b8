cpu: {max_iterations: 1400, anneal: [900, 1400]}
