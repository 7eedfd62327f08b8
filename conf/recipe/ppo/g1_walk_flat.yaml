cpu: {max_iterations: 720, anneal: [400, 720]}
cuda: {max_iterations: 400, anneal: [240, 400]}
