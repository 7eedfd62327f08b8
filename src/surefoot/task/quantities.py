"""Physical quantities that a term can ask for, used as `q.joint_pos()`.

An argument is the key of a selector, which a task sets in the entry or under `robot.groups`.
Shapes begin with the env axis, except for constants. `_w` is the world frame, `_b` the body's own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from surefoot.core import quat
from surefoot.task.binding import Binding, fixed
from surefoot.task.graph import Pass, Port, Slot
from surefoot.task.term import Input

Locate = Callable[[Binding], list[int]]


@dataclass(frozen=True)
class _Stored(Input):
    """Columns of a buffer, which an event may also write."""

    writer: Callable[[Binding, str], Port] = field(kw_only=True)


def write(quantity: Any) -> Any:
    """For events: edit this quantity in place. The edit reaches only the envs that are due."""
    if not isinstance(quantity, _Stored):
        raise TypeError("write() takes a joint or root state, a model field or q.external_force")
    return Input(quantity.writer, quantity.keys)


def _columns(buffer: Tensor, index: slice | Tensor) -> Tensor:
    return buffer[:, index] if isinstance(index, slice) else buffer.index_select(1, index)


def _stored(name: str, buffer: str, key: str | None, locate: Locate, measurable: bool) -> Any:
    def bind(site: Binding, _: str) -> Port:
        if not measurable:
            site.node.privileged.add(name)
        if buffer.startswith("field."):
            nominal = torch.tensor(site.scene.nominal.get(name, [0.0] * len(site.scene.joints)))
            site.builder.slots[buffer] = Slot(nominal.float(), resets=False)
        if buffer == "force":
            site.builder.written.setdefault(buffer, set())
        index = site.builder.index(locate(site))
        return Port(lambda run: _columns(run.buffers[buffer], index(run)))

    def writer(site: Binding, argument: str) -> Port:
        if site.when is None:
            raise site.error(f"only an event may write {name}")
        if site.when == "interval" and buffer.startswith("field."):
            raise site.error(f"{name} can change at startup or at a reset, not at intervals")
        if site.when == "startup" and not buffer.startswith("field."):
            raise site.error(f"the first reset would undo its change to {name}; use `when: reset`")
        reader, index = bind(site, argument).read, site.builder.index(locate(site))
        site.builder.written[buffer].add(site.when)
        site.node.writes.add(buffer)

        def commit(run: Pass, edited: Tensor) -> None:
            run.buffers[buffer][:, index(run)] = run.masked(edited, reader(run))

        return Port(reader, commit, editable=True)

    return _Stored(bind, frozenset([key] if key else []), writer=writer)


def _computed(name: str, function: Callable[..., Tensor], *parts: Any, measurable: bool) -> Any:
    def bind(site: Binding, argument: str) -> Port:
        before = set(site.node.privileged)
        readers = [part.bind(site, argument).read for part in parts]
        site.node.privileged = before if measurable else before | {name}
        label = f"{name}{[site.node.settings[key] for key in sorted(keys)]}"

        def compute(run: Pass) -> Any:
            if label not in run.cache:
                run.cache[label] = function(*[reader(run) for reader in readers])
            return run.cache[label]

        return Port(compute)

    keys = frozenset[str]().union(*(part.keys for part in parts))
    return Input(bind, keys)


def _buffer(name: str, measurable: bool = True) -> Any:
    def bind(site: Binding, _: str) -> Port:
        if not measurable:
            site.node.privileged.add(name)
        return Port(lambda run: run.buffers[name])

    return Input(bind)


# Time and episodes.


def dt() -> Any:
    """The control period in seconds, as a float."""
    return Input(lambda site, _: fixed(site.builder.dt))


def episode_step() -> Any:
    """(envs,) control steps since the episode began."""
    return _buffer("episode_step")


def total_steps() -> Any:
    """() control steps of one env since training began."""
    return _buffer("counter")


def failed() -> Any:
    """(envs,) whether a termination fired in this step."""
    return _buffer("terminated", measurable=False)


def done() -> Any:
    """(envs,) whether the episode ends in this step, for any reason."""
    return _buffer("done", measurable=False)


# Actions.


def action() -> Any:
    """(envs, actions) the policy's last output."""
    return _buffer("action")


def previous_action() -> Any:
    return _buffer("previous_action")


def scaled_action(joints: str = "joints") -> Any:
    """For action terms: (envs, joints) their share of the policy's output, clipped and scaled."""

    def bind(site: Binding, _: str) -> Port:
        if site.node.term.kind != "action":
            raise site.error("only an action term has a scaled action; others read q.action()")
        site.select(joints, "joint")
        site.node.settings["joints"] = site.node.settings[joints]
        key = f"{site.node.path}.scaled"
        return Port(lambda run: run.cache[key])

    return Input(bind, frozenset([joints]))


# Joints: (envs, joints).


def _joints(key: str, address: str | None = None) -> Locate:
    def locate(site: Binding) -> list[int]:
        joints = site.select(key, "joint")
        return [getattr(site.scene, address)[j] for j in joints] if address else joints

    return locate


def joint_pos(joints: str = "joints") -> Any:
    return _stored("joint_pos", "qpos", joints, _joints(joints, "joint_qpos"), True)


def joint_vel(joints: str = "joints") -> Any:
    return _stored("joint_vel", "qvel", joints, _joints(joints, "joint_dof"), True)


def joint_field(name: str, joints: str = "joints") -> Any:
    """stiffness, damping, effort_limit, armature, joint_friction or encoder_bias, per env."""
    return _stored(name, f"field.{name}", joints, _joints(joints), name == "encoder_bias")


def joint_torque(joints: str = "joints") -> Any:
    """What the motors apply at the end of the step."""

    def torque(
        target: Tensor, mode: Tensor, q: Tensor, v: Tensor, kp: Tensor, kd: Tensor, limit: Tensor
    ) -> Tensor:
        gain = torch.where(mode == 0, kp, torch.where(mode == 1, kd, 1.0))
        return (gain * target - kp * q - kd * v).clamp(-limit, limit)

    def modes(site: Binding) -> list[int]:
        return [("position", "velocity", "torque").index(c) for c in site.scene.controls]

    target = _stored("target", "target", joints, _joints(joints), True)
    gains = [joint_field(name, joints) for name in ("stiffness", "damping", "effort_limit")]
    parts = target, _per_joint("control", joints, modes), joint_pos(joints), joint_vel(joints)
    return _computed("joint_torque", torque, *parts, *gains, measurable=True)


def joint_constant(name: str, joints: str = "joints") -> Any:
    """(joints,) default_joint_pos, speed_limit or a field's nominal value; joint_range is (joints, 2)."""
    return _per_joint(name, joints, lambda site: site.scene.nominal[name])


def _per_joint(name: str, key: str, values: Callable[[Binding], Any]) -> Any:
    def bind(site: Binding, _: str) -> Port:
        joints, every = site.select(key, "joint"), values(site)
        return Port(site.builder.constant(f"{name}.{joints}", [every[j] for j in joints]))

    return Input(bind, frozenset([key]))


# A free body, by default the robot's root: (envs, 3) or (envs, 4).


def _free(name: str, key: str, buffer: str, start: int, size: int, measurable: bool) -> Any:
    def locate(site: Binding) -> list[int]:
        bodies = [site.scene.frames[frame] for frame in site.select(key, "body")]
        if len(bodies) != 1 or bodies[0] not in site.scene.free_bodies:
            raise site.error(f"{key!r} must be one body with a free joint, not {', '.join(bodies)}")
        address = site.scene.free_bodies[bodies[0]][buffer == "qvel"] + start
        return list(range(address, address + size))

    return _stored(name, buffer, key, locate, measurable)


def root_pos_w(body: str = "root") -> Any:
    return _free("root_pos_w", body, "qpos", 0, 3, False)


def root_quat_w(body: str = "root") -> Any:
    return _free("root_quat_w", body, "qpos", 3, 4, True)


def root_lin_vel_w(body: str = "root") -> Any:
    return _free("root_lin_vel_w", body, "qvel", 0, 3, False)


def root_ang_vel_b(body: str = "root") -> Any:
    return _free("root_ang_vel_b", body, "qvel", 3, 3, True)


def root_lin_vel_b(body: str = "root") -> Any:
    parts = root_quat_w(body), root_lin_vel_w(body)
    return _computed("root_lin_vel_b", quat.unrotate, *parts, measurable=False)


def gravity_b(body: str = "root") -> Any:
    """The unit vector that points down."""
    return _computed("gravity_b", quat.down, root_quat_w(body), measurable=True)


# Bodies and sites: (envs, selected, 3) or (envs, selected, 4).


def _sensed(site: Binding, sensed: list[int], items: list[int]) -> list[int]:
    if site.when in ("startup", "reset"):
        raise site.error("body poses and contacts are not yet known during a reset; read root or joints")
    sensed.extend(item for item in dict.fromkeys(items) if item not in sensed)
    return [sensed.index(item) for item in items]


def _frame(name: str, key: str, start: int, stop: int, measurable: bool) -> Any:
    def bind(site: Binding, _: str) -> Port:
        if not measurable:
            site.node.privileged.add(name)
        index = site.builder.index(_sensed(site, site.builder.frames, site.select(key, "body")))
        return Port(lambda run: _columns(run.buffers["frames"][..., start:stop], index(run)))

    return Input(bind, frozenset([key]))


def body_pos_w(bodies: str = "bodies") -> Any:
    return _frame("body_pos_w", bodies, 0, 3, False)


def body_quat_w(bodies: str = "bodies") -> Any:
    return _frame("body_quat_w", bodies, 3, 7, True)


def body_lin_vel_w(bodies: str = "bodies") -> Any:
    return _frame("body_lin_vel_w", bodies, 7, 10, False)


def body_ang_vel_w(bodies: str = "bodies") -> Any:
    return _frame("body_ang_vel_w", bodies, 10, 13, True)


def default_pos_w(bodies: str = "bodies") -> Any:
    """(selected, 3) where they are in the default pose."""

    def bind(site: Binding, _: str) -> Port:
        frames = site.select(bodies, "body")
        return Port(site.builder.constant(f"default_pos_w.{frames}", site.scene.frame_pos_w[frames]))

    return Input(bind, frozenset([bodies]))


def body_index(bodies: str = "bodies") -> Any:
    """(selected,) their rows in a table of all bodies, such as a motion clip's."""

    def bind(site: Binding, _: str) -> Port:
        rows = _bodies(bodies)(site)
        return Port(site.builder.constant(f"index.{rows}", rows))

    return Input(bind, frozenset([bodies]))


def _bodies(key: str) -> Locate:
    return lambda site: [site.scene.frame_body[frame] for frame in site.select(key, "body")]


def contact_force_w(bodies: str = "bodies") -> Any:
    """The net contact force on each body in the last substep; a site stands for its body."""

    def bind(site: Binding, _: str) -> Port:
        site.node.privileged.add("contact_force_w")
        index = site.builder.index(_sensed(site, site.builder.contacts, _bodies(bodies)(site)))
        return Port(lambda run: _columns(run.buffers["contact_force"], index(run)))

    return Input(bind, frozenset([bodies]))


def external_force(bodies: str = "bodies") -> Any:
    """A world force at each centre of mass. It stays until it is written again or a reset."""
    return _stored("external_force", "force", bodies, _bodies(bodies), False)


def ground_height() -> Any:
    """A function from (..., 2 or 3) points in the world to the (...) height of the ground there."""

    def bind(site: Binding, _: str) -> Port:
        site.node.privileged.add("ground_height")
        tables = site.scene.source.tables
        if "terrain.height" not in tables:
            return fixed(lambda points: torch.zeros_like(points[..., 0]))
        heights = site.builder.constant("table.terrain.height", tables["terrain.height"])
        cell = float(tables["terrain.cell"])
        return Port(lambda run: lambda points: _interpolate(heights(run), points / cell))

    return Input(bind)


def _interpolate(grid: Tensor, points: Tensor) -> Tensor:
    """Bilinear values of a (y, x) grid centred on the origin, at points in units of its cells."""
    rows, columns = grid.shape
    unit = torch.stack([points[..., 0] * (2 / (columns - 1)), points[..., 1] * (2 / (rows - 1))], -1)
    values = grid_sample(grid[None, None], unit.view(1, 1, -1, 2), padding_mode="border", align_corners=True)
    return values.view(points.shape[:-1])


# Model fields, per env.


def mass(bodies: str = "bodies") -> Any:
    """(envs, selected); inertia scales with it."""
    return _stored("mass", "field.mass", bodies, _bodies(bodies), False)


def com(bodies: str = "bodies") -> Any:
    """(envs, selected, 3) in each body's frame."""
    return _stored("com", "field.com", bodies, _bodies(bodies), False)


def friction(bodies: str = "bodies") -> Any:
    """(envs, geoms) the sliding friction of every collider of these bodies."""

    def locate(site: Binding) -> list[int]:
        owners = _bodies(bodies)(site)
        geoms = [geom for geom, body in enumerate(site.scene.geom_body) if body in owners]
        if not geoms:
            raise site.error(f"none of {', '.join(site.names(bodies))} has a collider")
        return geoms

    return _stored("friction", "field.friction", bodies, locate, False)


def gravity() -> Any:
    """(envs, 3) in the world."""
    return _stored("gravity", "field.gravity", None, lambda site: [0, 1, 2], False)
