cpu: {max_iterations: 240, anneal: [170, 240]}
