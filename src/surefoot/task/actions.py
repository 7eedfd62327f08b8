"""From the policy's output to each motor's target in each substep."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from surefoot.core.errors import SurefootError
from surefoot.core.selectors import spread
from surefoot.task.binding import Builder, Index
from surefoot.task.graph import Node, Pass, Slot
from surefoot.task.spec import Action


@dataclass(frozen=True)
class _Part:
    node: Node
    entry: Action
    columns: slice  # of the policy's output
    motors: Index
    scale: list[float]


class Actions:
    def __init__(self, builder: Builder) -> None:
        scene, physics = builder.scene, builder.spec.physics
        self.parts: list[_Part] = []
        self.joints: list[str] = []
        delays = torch.zeros(2, len(scene.joints))
        for name, entry in builder.spec.actions.items():
            node = builder.entry(f"actions.{name}")
            joints = node.settings.get("joints")
            if not joints:
                raise SurefootError(f"{node.path}: an action term must read q.scaled_action()")
            motors = [scene.joints.index(joint) for joint in joints]
            for joint, motor in zip(joints, motors, strict=True):
                if joint in self.joints:
                    raise SurefootError(f"{node.path}: another action already drives {joint}")
                if scene.controls[motor] != node.term.control:
                    raise SurefootError(
                        f"{node.path}: the motor of {joint} takes a {scene.controls[motor]}; "
                        f"set `control: {node.term.control}` under robot.motors"
                    )
            if entry.delay[1] > physics.control_dt + 1e-9:
                raise SurefootError(f"{node.path}.delay: at most one control step, {physics.control_dt:g} s")
            table = entry.scale if isinstance(entry.scale, dict) else {".*": entry.scale}
            scale = spread(table, joints, float("nan"), "joint", f"{node.path}.scale")
            for joint in (joint for joint, value in zip(joints, scale, strict=True) if value != value):
                raise SurefootError(f"{node.path}.scale: no pattern matches {joint}")
            columns = slice(len(self.joints), len(self.joints) + len(joints))
            self.parts.append(_Part(node, entry, columns, builder.index(motors), scale))
            self.joints += joints
            delays[:, motors] = (torch.tensor(entry.delay) / physics.timestep).round()[:, None]
        if not self.parts:
            raise SurefootError("actions: a task needs at least one")
        self.size = len(self.joints)
        self._delayed = bool(delays.any())
        self._scale = builder.constant("action_scale", [s for p in self.parts for s in p.scale])
        self._delays = builder.constant("action_delays", delays.numpy())
        self._substep = builder.constant("substeps", [[k] for k in range(physics.substeps)])
        self._draw = builder.draws("reset", {"action_delay": 1})
        self._servo = builder.constant("servos", [c == "position" for c in scene.controls])
        self._qpos = builder.index(scene.joint_qpos)
        rest = torch.tensor(scene.nominal["default_joint_pos"]).float() * builder.slots["servos"].initial
        builder.slots["target"] = Slot(rest)
        builder.slots["applied_target"] = Slot(rest)
        builder.slots["action_delay"] = Slot(torch.zeros_like(rest))
        builder.slots["action"] = builder.slots["previous_action"] = Slot(torch.zeros(self.size))

    def prepare(self, run: Pass) -> None:
        """Make each term's share of the action readable."""
        for part in self.parts:
            share = run.buffers["action"][:, part.columns]
            if part.entry.clip:
                share = share.clamp(*part.entry.clip)
            run.cache[f"{part.node.path}.scaled"] = share * self._scale(run)[part.columns]

    def apply(self, run: Pass, action: Tensor) -> None:
        buffers = run.buffers
        buffers["previous_action"].copy_(buffers["action"])
        buffers["action"].copy_(action)
        self.prepare(run)
        for part in self.parts:
            buffers["target"][:, part.motors(run)] = run.output(part.node)
        ctrl = buffers["target"][:, None]
        if self._delayed:
            late = self._substep(run) < buffers["action_delay"][:, None]
            ctrl = torch.where(late, buffers["applied_target"][:, None], ctrl)
            buffers["applied_target"].copy_(buffers["target"])
        buffers["ctrl"].copy_(ctrl)

    def restart(self, run: Pass) -> None:
        """Until the first action arrives, servos hold the pose that the episode starts in."""
        if self._delayed:
            low, high = self._delays(run)
            run.store(run.buffers["action_delay"], (low + self._draw(run) * (high - low + 1)).floor())
            held = run.buffers["qpos"][:, self._qpos(run)] * self._servo(run)
            run.store(run.buffers["applied_target"], held)

    def describe(self, outputs: dict[str, Any], builder: Builder) -> list[dict[str, Any]]:
        scene = builder.scene
        rows = []
        for part in self.parts:
            joints = part.node.settings["joints"]
            motors = [scene.joints.index(joint) for joint in joints]
            rows.append(
                {
                    "term": part.node.term.name,
                    "control": part.node.term.control,
                    "settings": part.node.settings,
                    "scale": part.scale,
                    "offset": outputs[part.node.path][0].tolist(),
                    "clip": part.entry.clip,
                    **{name: scene.nominal[name][motors].tolist() for name in ("stiffness", "damping")},
                }
            )
        return rows
