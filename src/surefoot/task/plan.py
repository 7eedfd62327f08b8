"""Compiles a task against a scene's description. No engine is involved."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from surefoot.core import rng
from surefoot.core.errors import SurefootError, unknown
from surefoot.scene.description import Scene
from surefoot.sim.protocol import FIELDS, FRAME_SIZE, Backend, Request
from surefoot.task import abi
from surefoot.task.actions import Actions
from surefoot.task.binding import Binding, Builder
from surefoot.task.checks import BATCH, dry_run
from surefoot.task.graph import Node, Pass, Slot
from surefoot.task.inputs import countdown
from surefoot.task.observations import Observations
from surefoot.task.spec import TaskSpec
from surefoot.task.symmetry import Reflection, reflections


@dataclass(frozen=True)
class Plan:
    spec: TaskSpec
    request: Request
    slots: dict[str, Slot]
    nodes: dict[str, Node]
    actions: Actions
    observations: Observations
    timers: dict[str, Callable[[Pass], Tensor]]  # of the interval events
    reset_fields: tuple[str, ...]  # buffers that restart from their start-up values
    symmetry: dict[str, Reflection] | None
    abi: abi.Abi

    @property
    def scene(self) -> Scene:
        return self.request.scene

    @property
    def dt(self) -> float:
        return self.spec.physics.control_dt

    @property
    def episode_steps(self) -> int:
        return int(self.slots["time_limit"].initial)

    @property
    def fingerprint(self) -> str:
        return abi.fingerprint(self.abi)

    @property
    def privileged(self) -> dict[str, list[str]]:
        """The actor's terms that read what a robot cannot measure."""
        return {n.term.name: sorted(n.privileged) for n in self.observations.actor if n.privileged}

    def section(self, name: str) -> list[Node]:
        return [self.nodes[f"{name}.{entry}"] for entry in getattr(self.spec, name)]

    def events(self, when: str) -> list[Node]:
        return [self.nodes[f"events.{name}"] for name, e in self.spec.events.items() if e.when == when]

    def check_backend(self, backend: type[Backend], name: str) -> None:
        for node in self.section("events"):
            for field in sorted(node.writes & {f"field.{field}" for field in backend.unsupported}):
                raise SurefootError(
                    f"{node.path}: {name} cannot randomise {field.removeprefix('field.')}; "
                    f"remove the event (task.{node.path}=null) or use another --sim"
                )


def compile_task(spec: TaskSpec, scene: Scene, debug: bool = False) -> Plan:
    """`debug` lets terms print and branch on values, which only eager code can do."""
    builder = Builder(spec, scene)
    builder.constant("reward_weights", [float(entry.weight) for entry in spec.rewards.values()])
    builder.slots |= _episode_slots(spec)
    actions = Actions(builder)
    for path in builder.entries:
        builder.entry(path)
    for key, reader in builder.wanted.items():
        if key not in builder.slots:
            declared = [name for name in builder.slots if name.startswith("state.")]
            raise unknown("state, which a term of the task must declare:", key, declared, reader)
    timers = _interval_timers(builder)
    request = _request(builder)
    outputs = _dry_run(builder, request, actions, debug)
    observations = Observations(builder, outputs)
    contract = {
        "control_dt": builder.dt,
        "observations": observations.describe(),
        "actions": actions.describe(outputs, builder),
        "default_joint_pos": dict(
            zip(scene.joints, scene.nominal["default_joint_pos"].tolist(), strict=True)
        ),
    }
    at_reset = [name for name, when in builder.written.items() if "reset" in when]
    return Plan(
        spec=spec,
        request=request,
        slots=builder.slots,
        nodes=builder.nodes,
        actions=actions,
        observations=observations,
        timers=timers,
        reset_fields=tuple(name for name in at_reset if name.startswith("field.")),
        symmetry=reflections(scene, actions, observations) if spec.symmetric else None,
        abi=json.loads(json.dumps(contract)),
    )


def allocate(slots: dict[str, Slot], num_envs: int, device: torch.device) -> dict[str, Tensor]:
    return {
        name: slot.initial.expand((num_envs,) * slot.per_env + slot.initial.shape)
        .to(device, copy=True)
        .contiguous()
        for name, slot in slots.items()
    }


def _episode_slots(spec: TaskSpec) -> dict[str, Slot]:
    """What the env keeps for every task."""
    count, number, flag = torch.tensor(0), torch.tensor(0.0), torch.tensor(False)
    flags = ("terminated", "truncated", "done", "valid", "moved", "tainted")
    return {
        "counter": Slot(count, per_env=False, resets=False),
        "env_keys": Slot(count, resets=False),
        "episode_step": Slot(count),
        "episode_return": Slot(number),
        "time_limit": Slot(torch.tensor(max(1, round(spec.episode_seconds / spec.physics.control_dt)))),
        "reward": Slot(number, resets=False),
        **{name: Slot(flag, resets=False) for name in flags},
    }


def _interval_timers(builder: Builder) -> dict[str, Callable[[Pass], Tensor]]:
    timers = {}
    for name, entry in builder.spec.events.items():
        path = f"events.{name}"
        if (entry.when == "interval") != (entry.every is not None):
            raise SurefootError(f"{path}: `when: interval` and `every: [low, high]` go together")
        if entry.every:
            every = builder.constant(f"{path}.every", entry.every)
            timers[path] = countdown(Binding(builder, builder.nodes[path], {}, path), every)
    return timers


def _request(builder: Builder) -> Request:
    fields = tuple(name for name in FIELDS if f"field.{name}" in builder.written)
    if {"stiffness", "damping"} & {*fields} and {*builder.scene.controls} != {"position"}:
        raise SurefootError("events: gains can be randomised only if every motor is a position servo")
    return Request(
        scene=builder.scene,
        substeps=builder.spec.physics.substeps,
        frames=tuple(builder.frames),
        contacts=tuple(builder.contacts),
        fields=fields,
        reset_fields=tuple(name for name in fields if "reset" in builder.written[f"field.{name}"]),
        forces="force" in builder.written,
    )


def _dry_run(builder: Builder, request: Request, actions: Actions, debug: bool) -> dict[str, Any]:
    """Check every term on the default pose, and give stored outputs their slots."""
    scene = builder.scene
    frames = torch.zeros(len(request.frames), FRAME_SIZE)
    frames[:, :3], frames[:, 3] = torch.tensor(scene.frame_pos_w[list(request.frames)]), 1
    physics = {
        "qpos": torch.tensor(scene.qpos).float(),
        "qvel": torch.zeros(scene.nv),
        "frames": frames,
        "contact_force": torch.zeros(len(request.contacts), 3),
        "force": torch.zeros(len(scene.bodies), 3),
    }
    slots = builder.slots | {name: Slot(value) for name, value in physics.items()}
    buffers = allocate(slots, BATCH, torch.device("cpu")) | {"env_keys": rng.keys("", range(BATCH))}
    run = Pass(buffers, {})
    actions.prepare(run)
    for path, node in builder.nodes.items():
        run.cache[path] = dry_run(node, run, watched=not debug)
        if node.stored:
            buffers[path] = run.cache[path]
            builder.slots[path] = Slot(torch.zeros_like(buffers[path][0]))
    return run.cache
