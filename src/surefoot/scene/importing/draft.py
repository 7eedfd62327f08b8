"""Writes a walking task for a robot whose anatomy is known."""

import os
import re
from collections import defaultdict
from os.path import commonprefix
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from surefoot.scene.importing.anatomy import Anatomy

_NOTES = {
    "extends": "Sensors, randomisation, rewards and the gate come from here; any of it can be changed below.",
    "robot": "Check the gains against your robot's controller. Lengths are in metres, angles in radians.",
    "actions": "A joint's target is its standing pose + scale x action.",
    "commands": "The stepping clock's period, in seconds.",
    "rewards": "`rest` is the height of a foot's site on the ground. null removes a term.",
    "terminations": "An episode fails when the root is lower than this.",
}


def draft(robot: Anatomy, source: Path, folder: Path) -> dict[str, Any]:
    model, height = robot.model, float(robot.qpos[2])
    legs = {model.joint(j).name for leg in robot.legs for j in leg}
    motors = defaultdict(list)
    for name, effort in robot.efforts.items():
        friction = model.dof_frictionloss[model.joint(name).dofadr[0]]
        motors[tuple(map(_short, (*robot.gains(name), effort, friction)))].append(name)
    data, sites = robot.place(robot.qpos), {}
    for foot in robot.feet:
        local = data.xmat[foot].reshape(3, 3).T @ (robot.sole(foot) - data.xpos[foot])
        sites[f"{model.body(foot).name}_sole"] = {
            "body": model.body(foot).name,
            "pos": [round(float(v), 4) + 0.0 for v in local],
        }
    rest = _short(np.mean([robot.sole(foot)[2] for foot in robot.feet]))
    # A biped bends its hips, knees and ankles freely; a quadruped its thighs and calves.
    bending = [n for n in robot.efforts if n in legs and abs(data.xaxis[model.joint(n).id, 1]) > 0.7]
    tight, loose = (0.15, 0.4) if robot.biped else (0.2, 0.4)
    solid = {*model.geom_bodyid} - {1, *robot.feet}
    ends = {model.body_weldid[foot] for foot in robot.feet}
    limbs = [model.body(b).name for b in sorted(solid) if model.body_weldid[b] not in ends and robot.chain(b)]
    pose = {name: round(float(robot.qpos[model.joint(name).qposadr[0]]), 3) for name in robot.efforts}
    size = height / (0.76 if robot.biped else 0.32)  # against the robots that the base tasks were tuned on
    keys = ("stiffness", "damping", "armature", "effort", "friction")
    upper = {".*": 0.13, _any([n for n in robot.efforts if n in legs]): 0.43 if robot.biped else 0.25}
    return {
        "extends": "base/biped" if robot.biped else "base/quadruped",
        "robot": {
            "model": os.path.relpath(source.resolve(), folder.resolve()),
            "height": round(height, 3),
            "pose": {name: angle for name, angle in pose.items() if angle},
            "motors": {
                f"motor{index}": {"joints": _any(names), **dict(zip(keys, values, strict=True))}
                for index, (values, names) in enumerate(motors.items(), 1)
            },
            "sites": sites,
            "groups": {"feet": [*sites], "torso": model.body(int(model.body_mass.argmax())).name}
            | ({"limbs": _any(limbs)} if limbs else {}),
        },
        "actions": {
            "joint_position": {"scale": upper if len(legs) < len(robot.efforts) else [*upper.values()][1]}
        },
        "commands": {"gait": {"period": round((0.56 if robot.biped else 0.5) * size**0.5, 2)}},
        "rewards": {
            "feet_swing": {"rest": rest, "lift": _short(0.065 * min(size, 1.5))},
            **({"legs_swing": {"lift": _short(0.065 * min(size, 1.5))}} if robot.biped else {}),
            "posture": {"std": {".*": tight} | ({_any(bending): loose} if bending else {})},
        }
        | ({} if limbs else {"collisions": None}),
        "terminations": {"too_low": {"height": _short(height * (0.66 if robot.biped else 0.5))}},
    }


def text(task: dict[str, Any], assumed: list[str]) -> str:
    def comment(line: str) -> str:
        return f"# {' '.join(line.split())}\n"

    sections = [
        "\n"
        + (comment(_NOTES[key]) if key in _NOTES else "")
        + yaml.safe_dump(
            {key: value},
            sort_keys=False,
            default_flow_style=None if isinstance(value, dict) else False,
            width=100,
        )
        for key, value in task.items()
    ]
    return "".join(
        [
            comment("Written by `surefoot new-task`, which assumed:"),
            *(comment(f"- {a}") for a in assumed),
            *sections,
        ]
    )


def _any(names: list[str]) -> str:
    """A short pattern for exactly these names, such as (left|right)_(hip|knee)_joint."""

    def either(options: list[str]) -> str:
        return options[0] if len(options) == 1 else f"({'|'.join(options)})"

    sides, rests = defaultdict(list), defaultdict(list)
    for name in names:
        side, joiner, rest = name.partition("_")
        sides[joiner + rest].append(re.escape(side))
    for rest, found in sides.items():
        rests[either(found)].append(rest)
    patterns = []
    for side, found in rests.items():
        joiner, tail = (
            commonprefix(found)[:1],
            commonprefix([rest[1:][::-1] for rest in found])[::-1],
        )
        tail = tail[tail.find("_") :] if "_" in tail else ""
        patterns.append(
            side
            + joiner
            + either([re.escape(r.removeprefix(joiner).removesuffix(tail)) for r in found])
            + re.escape(tail)
        )
    return "|".join(patterns)


def _short(value: Any) -> float:
    return float(f"{value:.3g}")
