cpu: {max_iterations: 1000, anneal: [600, 1000]}
cuda: {max_iterations: 600, anneal: [350, 600]}
