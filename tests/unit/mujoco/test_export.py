import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import find_checkpoint


def session(path):
    import onnxruntime

    return onnxruntime.InferenceSession(path)


def test_the_exported_g1_walks_menageries_model_with_its_actuators_shuffled(
    cli, data, demos, examples, mujoco
):
    cli("export", "--run", demos / "g1.safetensors", "--out=policy.onnx")
    folder = data / "robots/unitree_g1"
    text = (folder / "g1.xml").read_text().replace('meshdir="assets"', f'meshdir="{folder}/assets"')
    motors = re.findall(r"<position class=.*/>", text)
    shuffled = iter(motors[::-1])
    Path("g1.xml").write_text(re.sub(r"<position class=.*/>", lambda _: next(shuffled), text))
    Path("scene.xml").write_text((folder / "scene.xml").read_text())
    script = examples / "deploy_mujoco.py"
    out = subprocess.run(
        [sys.executable, script, "policy.onnx", "scene.xml"], capture_output=True, text=True, check=True
    ).stdout
    assert len(motors) == 29 and "import surefoot" not in script.read_text() and float(out.split()[1]) > 5


@pytest.mark.parametrize("algo", ["ppo", "flashsac"])
def test_an_export_acts_as_the_run_does_and_evaluates_without_a_warning(cli, refused, tiny, brief, algo):
    cli("train", f"--algo={algo}", *tiny, "task.robot.motors.hip.stiffness=30.1234", "run.dir=run")
    assert cli("export", "--run=run", "--out=p.onnx") == (0, "Wrote p.onnx\n", "")
    saved, model = Checkpoint.load(find_checkpoint("run")), session("p.onnx")
    obs, metadata = saved.state["env.obs.actor"][:1], model.get_modelmeta().custom_metadata_map
    assert np.allclose(model.run(None, {"obs": obs.numpy()})[0], saved.policy(obs), atol=1e-4)
    assert (
        metadata["joint_stiffness"].startswith("30.1234,")
        and json.loads(metadata["surefoot_abi"]) == saved.abi
    )
    assert (
        metadata["observation_names"]
        == "base_ang_vel,projected_gravity,command,gait_phase,joint_pos,joint_vel,actions"
    )
    evaluate = ["eval", "--policy=p.onnx", "--task=go2_joystick_flat", *brief]
    assert "stiffness" in refused(*evaluate)
    assert cli(*evaluate, "task.robot.motors.hip.stiffness=30.1234")[::2] == (0, "")


def test_deploy_yaml_has_the_layout_and_motor_order_of_unitrees_own(cli, data, demos):
    assert cli("export", "--run", demos / "go2.safetensors", "--out=policy.onnx", "--format=unitree")[0] == 0
    ours = yaml.safe_load(Path("deploy.yaml").read_text())
    theirs = yaml.safe_load((data / "policies/unitree/go2_velocity_deploy.yaml").read_text())
    assert ours.keys() == theirs.keys() and ours["joint_ids_map"] == theirs["joint_ids_map"]
    for *path, last in (("actions", "JointPositionAction"), ("observations", "joint_pos_rel")):
        assert ours[path[0]][last].keys() == theirs[path[0]][last].keys()
    assert (
        ours["commands"]["base_velocity"]["ranges"].keys()
        == theirs["commands"]["base_velocity"]["ranges"].keys()
    )
    assert ours["observations"]["gait_phase"]["params"] == {"period": 0.5}
    assert (
        sum(len(term["scale"]) for term in ours["observations"].values())
        == session("policy.onnx").get_inputs()[0].shape[1]
    )


def test_a_privileged_input_is_named_and_refused_for_unitree(cli, tiny):
    cli("train", *tiny, "task.observations.actor.base_lin_vel={}", "run.dir=run")
    status, _, error = cli("export", "--run=run", "--out=p.onnx", "--format=unitree")
    assert (
        status == 2
        and "a robot does not measure" in error
        and "cannot supply the observation base_lin_vel" in error
    )
    assert not Path("p.onnx").exists() and not Path("deploy.yaml").exists()


def test_a_tracking_export_carries_its_clip_as_mjlabs_does(cli, tiny, data):
    cli("train", "--task=g1_motion_tracking", *tiny, "run.dir=run")
    cli("export", "--run=run", "--out=p.onnx")
    ours, theirs = session("p.onnx"), session(data / "policies/mjlab/spinkick_safe.onnx")
    for ports in ("get_inputs", "get_outputs"):
        assert [(p.name, p.shape) for p in getattr(ours, ports)()] == [
            (p.name, p.shape) for p in getattr(theirs, ports)()
        ]
    metadata = [model.get_modelmeta().custom_metadata_map for model in (ours, theirs)]
    assert metadata[0].keys() >= metadata[1].keys()
    for key in ("joint_names", "body_names", "anchor_body_name", "observation_names", "command_names"):
        assert metadata[0][key] == metadata[1][key]
    late = ours.run(
        ["joint_pos"], {"obs": np.zeros((1, 154), np.float32), "time_step": np.full((1, 1), 1e6, np.float32)}
    )
    assert np.array_equal(
        late[0][0], Checkpoint.load(find_checkpoint("run")).source.tables["motion.joint_pos"][-1]
    )


def test_playgrounds_g1_policy_walks_here_after_one_warning(cli, refused, data, examples, brief):
    policy = ["eval", "--policy", data / "policies/playground/g1_policy.onnx"]
    assert "maps 103 inputs to 29 actions, but the task has 98" in refused(*policy, "--task=g1_walk_flat")
    longer = ["--num-envs=8", "task.gate.trials.walk.seconds=8", "--json=out.json"]
    status, _, warning = cli(*policy, "--task", examples / "playground_g1.yaml", *brief, *longer)
    found = json.loads(Path("out.json").read_text())
    assert status == 0 and warning.count("\n") == 1 and "no fingerprint" in warning
    assert found["falls_per_20s"] < 1 and found["lin_vel_error"] < 0.45 and found["mean_swing_s"] > 0.12


def test_mjlabs_spinkick_completes_here_and_is_checked_by_its_joint_names(cli, refused, data):
    policy = ["eval", "--policy", data / "policies/mjlab/spinkick_safe.onnx", "--task=g1_motion_tracking"]
    assert "drives other joints" in refused(
        *policy, "task.actions.joint_position.joints=[right.*,left.*,waist.*]"
    )
    assert cli(*policy, "--num-envs=20", "task.gate.trials.pushed=null", "--json=out.json")[0] == 0
    assert json.loads(Path("out.json").read_text())["success_rate"] >= 0.9
