cpu: {max_iterations: 280, anneal: [200, 280]}
