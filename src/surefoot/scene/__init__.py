"""Robots and their surroundings, compiled into one model and an engine-free description."""
