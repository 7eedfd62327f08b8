"""`deploy.yaml` for the controller of unitreerobotics/unitree_rl_mjlab.

Its lists are in the policy's joint order, and `joint_ids_map` gives each joint's motor in the SDK.
"""

from typing import Any

import numpy as np
import yaml

from surefoot.core.errors import SurefootError
from surefoot.core.selectors import select
from surefoot.task.plan import Plan

SUPPLIED = {
    "base_ang_vel": "base_ang_vel",
    "projected_gravity": "projected_gravity",
    "velocity_command": "velocity_commands",
    "gait_phase": "gait_phase",
    "joint_pos": "joint_pos_rel",
    "joint_vel": "joint_vel_rel",
    "last_action": "last_action",
    "clip_joints": "motion_command",
    "clip_anchor_ori_b": "motion_anchor_ori_b",
}


def deploy_yaml(plan: Plan) -> str:
    action, joints, scene = plan.abi["actions"][0], plan.actions.joints, plan.scene
    if len(plan.abi["actions"]) > 1 or action["term"] != "joint_position" or joints != scene.joints:
        raise SurefootError(
            "Unitree's controller takes one joint_position action on every joint, in model order"
        )
    if not plan.spec.robot.sdk_joints:
        raise SurefootError("list the joints in the SDK's motor order under robot.sdk_joints")
    sdk = select(plan.spec.robot.sdk_joints, joints, "joint", "robot.sdk_joints")
    if len(sdk) != len(joints):
        raise SurefootError("robot.sdk_joints must list every joint")
    default, scale = scene.nominal["default_joint_pos"], np.array(action["scale"])
    # The controller clips joint targets, where Surefoot clips the policy's output.
    clip = action["clip"] and np.sort(default[:, None] + scale[:, None] * action["clip"]).tolist()
    position = {
        "clip": clip,
        "joint_names": [".*"],
        "scale": action["scale"],
        "offset": default.tolist(),
        "joint_ids": None,
    }
    document = {
        "joint_ids_map": np.argsort(sdk).tolist(),
        "step_dt": plan.dt,
        "stiffness": action["stiffness"],
        "damping": action["damping"],
        "default_joint_pos": default.tolist(),
        "commands": _commands(plan),
        "actions": {"JointPositionAction": position},
        "observations": _observations(plan),
    }
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None)


def _commands(plan: Plan) -> dict[str, Any]:
    twist = next((node.settings for node in plan.section("commands") if node.term.name == "twist"), None)
    if twist is None:
        return {}
    names = {"lin_vel_x": "vx", "lin_vel_y": "vy", "ang_vel_z": "yaw_rate"}
    return {
        "base_velocity": {
            "ranges": {**{theirs: list(twist[ours]) for theirs, ours in names.items()}, "heading": None}
        }
    }


def _observations(plan: Plan) -> dict[str, Any]:
    terms: dict[str, Any] = {}
    for observation in plan.abi["observations"]:
        term, settings = observation["term"], observation["settings"]
        name = SUPPLIED.get(term)
        measured = {"joints": plan.scene.joints, "root": plan.scene.bodies[:1], "anchor": ["torso_link"]}
        if (
            name is None
            or name in terms
            or any(settings.get(key, value) != value for key, value in measured.items())
        ):
            raise SurefootError(
                f"Unitree's controller cannot supply the observation {term} as this task has it; "
                f"it has each of {', '.join(SUPPLIED)} once, for the whole robot"
            )
        params = {
            "velocity_commands": {"command_name": "base_velocity"},
            "gait_phase": {"period": settings.get("period")},
        }
        terms[name] = {
            "params": params.get(name, {}),
            "clip": observation["clip"],
            "scale": [observation["scale"]] * observation["size"],
            "history_length": observation["history"],
        }
    return terms
