import shutil
from pathlib import Path

import pytest
import torch

import surefoot
from surefoot.config import compose, plugins
from surefoot.task.term import REGISTRY

HEXAPOD = """<mujoco><default><geom rgba="1 0 0 1" priority="3"/><general ctrlrange="-.1 .1" gear="7"/></default>
<worldbody><geom type="plane" size="1 1 1"/><body pos="0 0 .5"><freejoint/><geom type="box" size=".3 .08 .04"/>{}</body></worldbody></mujoco>"""
LEG = """<body pos="{x} {y} 0"><joint name="{n}_hip" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0 0 -.15" size=".015"/>
<body pos="0 0 -.15"><joint name="{n}_knee" axis="0 1 0" range="-150 0"/><geom type="capsule" fromto="0 0 0 0 0 -.15" size=".015"/></body></body>"""


def stands(task, steps, sim="mujoco"):
    env = surefoot.make(task, sim, 4)
    env.reset()
    taken = [env.step(torch.zeros(4, env.action_size)) for _ in range(steps)]
    assert not any(step.terminated.any() for step in taken)
    assert taken[-1].obs["critic"][:, -len(env.plan.scene.groups["feet"]) :].mean() > 0.7  # on its feet
    return env.plan


@pytest.mark.parametrize(
    ("file", "joints", "mass"),
    [
        ("unitree_urdf/go2.urdf", 12, 15.2),
        ("unitree_urdf/g1_29dof_rev_1_0.urdf", 29, 33.34),
        ("unitree_go2/go2.xml", 12, 15.2),
        ("unitree_go2/scene_mjx.xml", 12, 15.2),
        ("unitree_g1/scene_mjx.xml", 29, 33.34),
        ("mjlab_g1/scene.xml", 29, 33.34),
    ],
)
def test_new_task_writes_a_task_in_which_the_robot_stands(cli, data, file, joints, mass):
    status, out, _ = cli("new-task", "--robot", data / "robots" / file, "--out=tasks/mine.yaml")
    assert status == 0 and "feet:" in out and len(Path("tasks/mine.yaml").read_text().splitlines()) < 75
    plan = stands("tasks/mine.yaml", 15)
    assert plan.actions.size == joints and plan.symmetry and not plan.privileged
    assert plan.scene.nominal["mass"].sum() == pytest.approx(mass, abs=0.02)


def test_what_cannot_be_inferred_is_asked_for_and_the_run_outlives_the_robots_file(cli, refused, tiny, brief):
    legs = [
        LEG.format(n=f"{side}{row}", x=0.25 * row, y=y)
        for row in (-1, 0, 1)
        for side, y in (("L", 0.1), ("R", -0.1))
    ]
    Path("bug.xml").write_text(HEXAPOD.format("".join(legs)))
    words = ["new-task", "--robot=bug.xml", "--out=bug.yaml"]
    assert "--effort" in refused(*words)
    assert cli(*words, "--effort=20")[0] == 0 and "already exists" in refused(*words)
    plan = stands("bug.yaml", 50)
    assert plan.symmetry and plan.scene.nominal["effort_limit"].tolist() == [20] * 12
    assert cli("train", "--task=bug.yaml", *tiny, "run.dir=run")[0] == 0
    Path("bug.xml").unlink()
    assert cli("eval", "--run=run", *brief)[0] == 0


def test_a_bad_robot_file_gets_its_cause(refused, data):
    Path("cut.xml").write_text("<mujoco><worldbody>")
    Path("page.xml").write_text("<html/>")
    shutil.copy(data / "robots/unitree_urdf/g1_29dof_rev_1_0.urdf", "bare.urdf")
    cases = {
        "cut.xml": "line 1",
        "page.xml": "neither MJCF nor URDF",
        "bare.urdf": "collision mesh",
        data / "robots/unitree_g1/g1_mjx.xml": "pass that file",
        data / "robots/franka_emika_panda/panda_collision_only.xml": "--feet",
    }
    for file, message in cases.items():
        assert message in refused("new-task", "--robot", file, "--out=mine.yaml")
    assert not Path("mine.yaml").exists()


def test_a_fixed_arm_and_a_free_cube_need_nothing_special(cli, refused, tiny, data, examples):
    model = str(data / "robots/franka_emika_panda/panda_collision_only.xml")
    own = [
        "--task",
        examples / "panda_push.yaml",
        "--terms",
        examples / "panda_terms.py",
        f"task.robot.model={model}",
    ]
    assert cli("train", *own, *tiny, "run.dir=run")[0] == 0
    del REGISTRY["observation"]["to_goal"]  # as in a new process: a run never loads code by itself
    assert "--terms" in refused("eval", "--run=run")
    assert "arrived" in cli("eval", "--run=run", "--num-envs=2", *own[2:4])[1]
    scene = surefoot.make(
        examples / "panda_push.yaml", "mujoco", 1, overrides={"task.robot.model": model}
    ).plan.scene
    assert [*scene.free_bodies] == ["cube"] and len(scene.joints) == 7


def test_terms_and_tasks_come_from_an_installed_package(cli, monkeypatch, examples):
    for folder in ("site/lab", "site/lab-1.dist-info"):
        Path(folder).mkdir(parents=True)
    Path("site/lab/__init__.py").write_text(
        (examples / "my_terms.py").read_text().replace("feet_apart", "lab_reward")
    )
    Path("site/lab/lab_walk.yaml").write_text(
        (examples / "my_task.yaml").read_text().replace("feet_apart", "lab_reward")
    )
    Path("site/lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    Path("site/lab-1.dist-info/entry_points.txt").write_text(
        "[surefoot.terms]\nlab = lab\n[surefoot.tasks]\nlab = lab\n"
    )
    monkeypatch.syspath_prepend("site")
    for name in ("tasks", "load_library"):
        monkeypatch.setattr(plugins, name, getattr(plugins, name).__wrapped__)
    assert "lab_walk" in cli("tasks")[1] and cli("check", "--task=lab_walk")[0] == 0


def test_a_task_built_in_python_is_the_task_from_its_file():
    spec = surefoot.TaskSpec.parse(compose.load_task("go2_joystick_flat")[0])
    assert (
        len({surefoot.make(task, "mujoco", 1).plan.fingerprint for task in (spec, "go2_joystick_flat")}) == 1
    )


def test_a_robot_moves_up_a_level_when_it_crosses_its_tile_and_down_when_it_falls():
    env = surefoot.make(
        "go2_joystick_rough", "mujoco", 3, overrides={"task.events.place_on_terrain.first": [4, 4]}
    )
    env.reset()
    env.backend.qpos[0, :3] += torch.tensor([3.1, 0, 2])
    env.backend.qpos[1, 3:7] = torch.tensor([0.0, 1, 0, 0])
    step = env.step(torch.zeros(3, 12))
    assert env.buffers["state.level"].tolist() == [5, 3, 4] and step.truncated[0] and step.terminated[1]
    assert (env.backend.qpos[:, 0] - env.backend.qpos[2, 0]).tolist() == pytest.approx([6, -6, 0], abs=0.01)
