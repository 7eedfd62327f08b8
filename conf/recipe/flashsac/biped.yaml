action_range: 2.0
