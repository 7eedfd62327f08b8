"""Terms for rough ground: a height scan, and levels that follow each robot's skill."""

from collections.abc import Callable

import torch
from torch import Tensor

from surefoot.core import quat
from surefoot.task import quantities as q
from surefoot.task.inputs import between, param, read, state, table, uniform, use
from surefoot.task.quantities import write
from surefoot.task.term import REVERSED, curriculum, event, metric, observation, termination
from surefoot.terms.commands import twist_command


@observation(over=REVERSED)
def height_scan(
    pos: Tensor = q.root_pos_w(),
    rotation: Tensor = q.root_quat_w(),
    ground: Callable[[Tensor], Tensor] = q.ground_height(),
    rows: int = 5,
    columns: int = 9,
    spacing: float = 0.12,
) -> Tensor:
    """(envs, rows along y, columns along x) the root's height over a grid that turns with it."""
    y, x = ((torch.arange(n, device=pos.device) - (n - 1) / 2) * spacing for n in (rows, columns))
    heading, y = quat.yaw(rotation)[:, None, None], y[:, None]
    cos, sin = heading.cos(), heading.sin()
    points = pos[:, None, None, :2] + torch.stack([cos * x - sin * y, sin * x + cos * y], -1)
    return pos[:, 2, None, None] - ground(points)


@event
def place_on_terrain(
    pos: Tensor = write(q.root_pos_w()),
    level: Tensor = state(dtype=torch.int64, initial=-1, keep=True, name="level"),
    origin: Tensor = state(3, name="origin"),
    origins: Tensor = table("terrain.origins"),
    draw: Tensor = uniform(2),
    first: Tensor = param((0.0, 2.0)),
) -> None:
    """A tile of any kind, at the env's level. One who has passed the last level starts at any."""
    levels, kinds = origins.shape[:2]
    start = (between(first, draw[:, 0]) + draw[:, 0]).clamp(0, levels - 1).long()
    level.copy_(
        torch.where(level < 0, start, torch.where(level >= levels, (draw[:, 0] * levels).long(), level))
    )
    origin.copy_(origins[level, (draw[:, 1] * kinds).long()])
    pos += origin


@termination(truncates=True)
def left_tile(
    pos: Tensor = q.root_pos_w(), origin: Tensor = read("origin"), tile: Tensor = table("terrain.tile")
) -> Tensor:
    return (pos - origin)[:, :2].abs().amax(1) > tile / 2


@curriculum
def terrain_levels(
    level: Tensor = state(dtype=torch.int64, initial=-1, keep=True, name="level"),
    asked: Tensor = state(),
    crossed: Tensor = use("terminations.left_tile"),
    failed: Tensor = q.failed(),
    done: Tensor = q.done(),
    command: Tensor = twist_command(),
    tile: Tensor = table("terrain.tile"),
    dt: float = q.dt(),
) -> None:
    """Up after crossing the tile. Down after a fall, or staying though sent twice its width."""
    asked += command[:, :2].norm(dim=1) * dt
    up = crossed & ~failed
    down = done & ~up & (failed | (asked > 2 * tile))
    level.copy_((level + up.long() - down.long()).clamp(min=0))


@metric
def terrain_level(level: Tensor = read("level")) -> Tensor:
    """Counted from 0."""
    return level
