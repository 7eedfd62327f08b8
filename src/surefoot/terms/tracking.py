"""Terms for following a motion clip, in the manner of BeyondMimic.

`tracked` selects the bodies that are compared, and `anchor` the one that the clip is moved to.
"""

import torch
from torch import Tensor

from surefoot.core import quat
from surefoot.task import quantities as q
from surefoot.task.inputs import param, read, state, table, uniform, use
from surefoot.task.quantities import write
from surefoot.task.term import curriculum, derived, event, metric, observation, reward, termination

Pose = tuple[Tensor, Tensor]

# The reference.


@derived
def clip_frame(
    start: Tensor = read("clip_start"), step: Tensor = q.episode_step(), last: Tensor = table("motion.last")
) -> Tensor:
    return torch.minimum(start + step, last[start])


def _at(values: Tensor, frame: Tensor, bodies: Tensor) -> Tensor:
    rows = frame[:, None] * values.shape[1] + bodies
    return values.flatten(0, 1).index_select(0, rows.flatten()).view(*rows.shape, -1)


@derived
def clip_anchor(
    frame: Tensor = use(clip_frame),
    anchor: Tensor = q.body_index("anchor"),
    pos: Tensor = table("motion.body_pos_w"),
    rotation: Tensor = table("motion.body_quat_w"),
) -> Pose:
    """(envs, 1, 3) and (envs, 1, 4)."""
    return _at(pos, frame, anchor), _at(rotation, frame, anchor)


@derived
def clip_bodies(
    frame: Tensor = use(clip_frame),
    bodies: Tensor = q.body_index("tracked"),
    pos: Tensor = table("motion.body_pos_w"),
    rotation: Tensor = table("motion.body_quat_w"),
    anchor: Pose = use(clip_anchor),
    own_pos: Tensor = q.body_pos_w("anchor"),
    own_rotation: Tensor = q.body_quat_w("anchor"),
) -> Pose:
    """Re-anchored: moved to the robot's place and heading, at the clip's own height."""
    turn = quat.from_yaw(quat.yaw(quat.multiply(own_rotation, quat.inverse(anchor[1]))))
    origin = torch.cat([own_pos[..., :2], anchor[0][..., 2:]], -1)
    moved = origin + quat.rotate(turn, _at(pos, frame, bodies) - anchor[0])
    return moved, quat.multiply(turn, _at(rotation, frame, bodies))


@derived
def body_pos_miss(clip: Pose = use(clip_bodies), pos: Tensor = q.body_pos_w("tracked")) -> Tensor:
    return (clip[0] - pos).norm(dim=-1)


@derived
def anchor_pos_miss(clip: Pose = use(clip_anchor), pos: Tensor = q.body_pos_w("anchor")) -> Tensor:
    return (clip[0] - pos).norm(dim=-1)


# Starts.


@derived
def start_anywhere(
    failures: Tensor = read("clip_failures"),
    bins: Tensor = table("motion.bins"),
    draw: Tensor = uniform(2),
    even: Tensor = param(0.3),
) -> Tensor:
    """A frame, from bins weighted by their failures; the share `even` is spread evenly."""
    odds = (1 - even) * failures / failures.sum().clamp(min=1e-9) + (even + 1e-9) / len(bins)
    chosen = torch.searchsorted(odds.cumsum(0), draw[:, 0] * odds.sum()).clamp(max=len(bins) - 1)
    first, count = bins[chosen].unbind(1)
    return first + (draw[:, 1] * count).long()


@event
def start_frame(
    start: Tensor = state(dtype=torch.int64, name="clip_start"), frame: Tensor = use(start_anywhere)
) -> None:
    start.copy_(frame)


@event
def first_frame(
    start: Tensor = state(dtype=torch.int64, name="clip_start"),
    starts: Tensor = table("motion.starts"),
    draw: Tensor = uniform(),
) -> None:
    """The beginning of one of the clips."""
    start.copy_(starts[(draw * len(starts)).long()])


@event
def clip_state(
    frame: Tensor = use(clip_frame),
    pos: Tensor = write(q.root_pos_w()),
    rotation: Tensor = write(q.root_quat_w()),
    lin_vel: Tensor = write(q.root_lin_vel_w()),
    ang_vel: Tensor = write(q.root_ang_vel_b()),
    joint_pos: Tensor = write(q.joint_pos()),
    joint_vel: Tensor = write(q.joint_vel()),
    clip_pos: Tensor = table("motion.body_pos_w"),
    clip_rotation: Tensor = table("motion.body_quat_w"),
    clip_lin_vel: Tensor = table("motion.body_lin_vel_w"),
    clip_ang_vel: Tensor = table("motion.body_ang_vel_w"),
    clip_joint_pos: Tensor = table("motion.joint_pos"),
    clip_joint_vel: Tensor = table("motion.joint_vel"),
) -> None:
    """Put the robot where the clip has it."""
    pos.copy_(clip_pos[frame, 0])
    rotation.copy_(clip_rotation[frame, 0])
    lin_vel.copy_(clip_lin_vel[frame, 0])
    ang_vel.copy_(quat.unrotate(rotation, clip_ang_vel[frame, 0]))
    joint_pos.copy_(clip_joint_pos[frame])
    joint_vel.copy_(clip_joint_vel[frame])


@curriculum
def hard_segments(
    failures: Tensor = state("motion.bins", shared=True, name="clip_failures"),
    frame: Tensor = use(clip_frame),
    bin_of: Tensor = table("motion.bin"),
    failed: Tensor = q.failed(),
    rate: Tensor = param(0.002),
    lead: int = 15,
) -> None:
    """A moving average of failures per bin, booked `lead` frames early, where the trouble began."""
    counts = torch.zeros_like(failures).index_add(0, bin_of[(frame - lead).clamp(min=0)], failed.float())
    failures.lerp_(counts, rate)


# Ends.


@termination(truncates=True)
def clip_end(frame: Tensor = use(clip_frame), last: Tensor = table("motion.last")) -> Tensor:
    return frame == last[frame]


@termination
def height_lost(
    frame: Tensor = use(clip_frame),
    bodies: Tensor = q.body_index(),
    clip: Tensor = table("motion.body_pos_w"),
    pos: Tensor = q.body_pos_w(),
    metres: Tensor = param(0.25),
) -> Tensor:
    return ((_at(clip, frame, bodies) - pos)[..., 2].abs() > metres).any(1)


@termination
def tilt_lost(
    clip: Pose = use(clip_anchor), rotation: Tensor = q.body_quat_w("anchor"), limit: Tensor = param(0.8)
) -> Tensor:
    return (quat.down(clip[1]) - quat.down(rotation))[:, 0, 2].abs() > limit


# Observations.


@observation
def clip_joints(
    frame: Tensor = use(clip_frame),
    pos: Tensor = table("motion.joint_pos"),
    vel: Tensor = table("motion.joint_vel"),
) -> Tensor:
    return torch.cat([pos.index_select(0, frame), vel.index_select(0, frame)], 1)


@observation
def clip_anchor_ori_b(clip: Pose = use(clip_anchor), rotation: Tensor = q.body_quat_w("anchor")) -> Tensor:
    return quat.first_columns(quat.multiply(quat.inverse(rotation), clip[1]))


@observation
def clip_anchor_pos_b(
    clip: Pose = use(clip_anchor),
    pos: Tensor = q.body_pos_w("anchor"),
    rotation: Tensor = q.body_quat_w("anchor"),
) -> Tensor:
    return quat.unrotate(rotation, clip[0] - pos)


@observation
def clip_body_offsets_b(
    clip: Pose = use(clip_bodies),
    pos: Tensor = q.body_pos_w("tracked"),
    rotation: Tensor = q.body_quat_w("anchor"),
) -> Tensor:
    return quat.unrotate(rotation, clip[0] - pos)


# Rewards: each is exp(-mean squared error / std^2).


def _bell(miss: Tensor, std: Tensor) -> Tensor:
    return torch.exp(-miss.square().mean(1) / std**2)


@reward
def anchor_pos(miss: Tensor = use(anchor_pos_miss), std: Tensor = param(0.3)) -> Tensor:
    return _bell(miss, std)


@reward
def anchor_ori(
    clip: Pose = use(clip_anchor), rotation: Tensor = q.body_quat_w("anchor"), std: Tensor = param(0.4)
) -> Tensor:
    return _bell(quat.angle_between(clip[1], rotation), std)


@reward
def body_pos(miss: Tensor = use(body_pos_miss), std: Tensor = param(0.3)) -> Tensor:
    return _bell(miss, std)


@reward
def body_ori(
    clip: Pose = use(clip_bodies), rotation: Tensor = q.body_quat_w("tracked"), std: Tensor = param(0.4)
) -> Tensor:
    return _bell(quat.angle_between(clip[1], rotation), std)


@reward
def body_lin_vel(
    frame: Tensor = use(clip_frame),
    bodies: Tensor = q.body_index("tracked"),
    clip: Tensor = table("motion.body_lin_vel_w"),
    vel: Tensor = q.body_lin_vel_w("tracked"),
    std: Tensor = param(1.0),
) -> Tensor:
    return _bell((_at(clip, frame, bodies) - vel).norm(dim=-1), std)


@reward
def body_ang_vel(
    frame: Tensor = use(clip_frame),
    bodies: Tensor = q.body_index("tracked"),
    clip: Tensor = table("motion.body_ang_vel_w"),
    vel: Tensor = q.body_ang_vel_w("tracked"),
    std: Tensor = param(3.14),
) -> Tensor:
    return _bell((_at(clip, frame, bodies) - vel).norm(dim=-1), std)


# Metrics.


@metric
def body_pos_error(miss: Tensor = use(body_pos_miss)) -> Tensor:
    return miss.mean(1)


@metric
def anchor_pos_error(miss: Tensor = use(anchor_pos_miss)) -> Tensor:
    return miss.mean(1)


@metric
def flip_rate(
    force: Tensor = q.contact_force_w("feet"),
    feet: Tensor = q.body_pos_w("feet"),
    gravity: Tensor = q.gravity_b(),
    seen: Tensor = state(2, dtype=torch.bool),
    done: Tensor = q.done(),
    failed: Tensor = q.failed(),
) -> tuple[Tensor, Tensor]:
    """The share of episodes in which a foot presses on something above 0.3 m, the root then
    turns upside down, and the robot ends upright."""
    seen[:, 0] |= ((force[..., :2].norm(dim=-1) > 20) & (feet[..., 2] > 0.3)).any(1)
    seen[:, 1] |= seen[:, 0] & (gravity[:, 2] > 0.7)
    return seen[:, 1] & (gravity[:, 2] < -0.8) & ~failed, done
