"""The terms of the Panda tutorial."""

from torch import Tensor

from surefoot import derived, metric, observation, param, q, reward, use


@derived
def goal_offset(goal: Tensor = use("commands.goal"), hand: Tensor = q.body_pos_w("hand")) -> Tensor:
    return goal - hand[:, 0]


@observation
def goal_position(goal: Tensor = use("commands.goal")) -> Tensor:
    return goal


@observation
def to_goal(offset: Tensor = use(goal_offset)) -> Tensor:
    return offset


@reward
def nearness(offset: Tensor = use(goal_offset), std: Tensor = param(0.1)) -> Tensor:
    return (-offset.norm(dim=1) / std).exp()


@metric
def arrived(
    offset: Tensor = use(goal_offset), done: Tensor = q.done(), within: float = 0.03
) -> tuple[Tensor, Tensor]:
    """The share of episodes that end at the goal."""
    return offset.norm(dim=1) < within, done


@observation
def to_cube(cube: Tensor = q.root_pos_w("mover"), hand: Tensor = q.body_pos_w("hand")) -> Tensor:
    return cube - hand[:, 0]


@reward
def touch(cube: Tensor = q.root_pos_w("mover"), hand: Tensor = q.body_pos_w("hand")) -> Tensor:
    return (-(cube - hand[:, 0]).norm(dim=1) / 0.1).exp()
