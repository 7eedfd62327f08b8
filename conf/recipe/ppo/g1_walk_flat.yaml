cpu: {max_iterations: 800, anneal: [450, 800]}
cuda: {max_iterations: 500, anneal: [300, 500]}
