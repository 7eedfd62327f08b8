cpu: {max_iterations: 940, anneal: [550, 940]}
cuda: {max_iterations: 600, anneal: [350, 600]}
