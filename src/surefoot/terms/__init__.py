"""The library of terms. Importing it registers them."""

from surefoot.terms import (
    actions,
    commands,
    curricula,
    events,
    feet,
    metrics,
    observations,
    rewards,
    terminations,
    terrain,
    tracking,
)

__all__ = [
    "actions",
    "commands",
    "curricula",
    "events",
    "feet",
    "metrics",
    "observations",
    "rewards",
    "terminations",
    "terrain",
    "tracking",
]
