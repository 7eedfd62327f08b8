"""Drives a robot in plain MuJoCo from an exported walking policy alone, without Surefoot.

python examples/deploy_mujoco.py policy.onnx scene.xml [VX VY YAW_RATE]
"""

import json
import sys

import mujoco
import numpy as np
import onnxruntime

SECONDS = 20


def load_model(path: str, metadata: dict[str, str], action: dict) -> mujoco.MjModel:
    """The scene, with its actuators replaced by the servos that the policy was trained on."""
    spec = mujoco.MjSpec.from_file(path)
    for item in [*spec.keys, *spec.actuators]:
        spec.delete(item)
    efforts, armatures = (
        map(float, metadata[key].split(",")) for key in ("joint_effort_limit", "joint_armature")
    )
    motors = action["settings"]["joints"], action["stiffness"], action["damping"], efforts, armatures
    for name, stiffness, damping, effort, armature in zip(*motors, strict=True):
        spec.joint(name).armature = armature
        servo = spec.add_actuator(
            target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, forcerange=[-effort, effort]
        )
        servo.set_to_position(kp=stiffness, kv=damping)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    return spec.compile()


def main(policy: str, scene: str, *velocity: str) -> None:
    session = onnxruntime.InferenceSession(policy)
    metadata = session.get_modelmeta().custom_metadata_map
    abi = json.loads(metadata["surefoot_abi"])
    (action,), dt = abi["actions"], abi["control_dt"]
    model = load_model(scene, metadata, action)
    data, command = mujoco.MjData(model), np.array(velocity or [0.5, 0, 0], float)
    joints = [model.joint(name) for name in action["settings"]["joints"]]
    angles, speeds = [j.qposadr[0] for j in joints], [j.dofadr[0] for j in joints]
    data.qpos[angles] = action["offset"]
    moving = np.hypot(*command[:2]) + abs(command[2]) > 0.1
    output, past, rotation = np.zeros(len(joints)), {}, np.zeros((3, 3))
    for step in range(round(SECONDS / dt)):
        mujoco.mju_quat2Mat(rotation.ravel(), data.qpos[3:7])
        if rotation[2, 2] < 0.5:
            sys.exit(f"Fell after {step * dt:.1f} s")
        for index, term in enumerate(abi["observations"]):
            phase = 2 * np.pi * step * dt / term["settings"].get("period", 1)
            value = {
                "base_ang_vel": data.qvel[3:6],
                "projected_gravity": -rotation[2],
                "velocity_command": command,
                "gait_phase": np.array([np.sin(phase), np.cos(phase)]) * moving,
                "joint_pos": data.qpos[angles] - action["offset"],
                "joint_vel": data.qvel[speeds],
                "last_action": output,
            }[term["term"]]
            value = np.clip(value, *term["clip"] or (-np.inf, np.inf)) * term["scale"]
            past[index] = [*past.get(index, [value] * term["history"])[1:], value]
        obs = np.concatenate([np.ravel(values) for values in past.values()], dtype=np.float32)
        output = session.run(["actions"], {"obs": obs[None]})[0][0]
        data.ctrl = action["offset"] + np.clip(output, *action["clip"] or (-np.inf, np.inf)) * action["scale"]
        mujoco.mj_step(model, data, round(dt / model.opt.timestep))
    print(f"Walked {np.hypot(*data.qpos[:2]):.1f} m in {SECONDS} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
