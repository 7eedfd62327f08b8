"""Action terms return each selected motor's target."""

from torch import Tensor

from surefoot.task import quantities as q
from surefoot.task.term import action


@action
def joint_position(
    offset: Tensor = q.scaled_action(),
    default: Tensor = q.joint_constant("default_joint_pos"),
    bias: Tensor = q.joint_field("encoder_bias"),
) -> Tensor:
    """An offset from the default pose. The servo trusts its biased encoder."""
    return default + offset - bias


@action
def speed_limited_position(
    offset: Tensor = q.scaled_action(),
    default: Tensor = q.joint_constant("default_joint_pos"),
    bias: Tensor = q.joint_field("encoder_bias"),
    pos: Tensor = q.joint_pos(),
    vel: Tensor = q.joint_vel(),
    kp: Tensor = q.joint_field("stiffness"),
    kd: Tensor = q.joint_field("damping"),
    effort: Tensor = q.joint_field("effort_limit"),
    top_speed: Tensor = q.joint_constant("speed_limit"),
    knee: float = 0.5,
) -> Tensor:
    """joint_position, with a driving torque that falls to zero from `knee` to the rated speed.

    The limit is applied to the target, once per control step.
    """
    slope = effort / (top_speed * (1 - knee))
    most, least = slope * (top_speed - vel), -slope * (top_speed + vel)
    target, free = joint_position(offset, default, bias), pos + kd * vel / kp
    target = target.minimum(free + most.clamp(min=0) / kp).where(most < effort, target)
    return target.maximum(free + least.clamp(max=0) / kp).where(least > -effort, target)


@action(control="velocity")
def joint_velocity(velocity: Tensor = q.scaled_action()) -> Tensor:
    return velocity


@action(control="torque")
def joint_torque(torque: Tensor = q.scaled_action()) -> Tensor:
    return torque
