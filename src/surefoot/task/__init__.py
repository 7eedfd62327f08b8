"""A task's spec, the plan compiled from it, and the env that runs a plan."""
