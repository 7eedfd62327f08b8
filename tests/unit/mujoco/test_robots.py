"""The built-in robots against MuJoCo Menagerie's models."""

import budget
import numpy as np
import physics
import pytest
import torch

import surefoot

ROBOTS = [("go2_joystick_flat", "unitree_go2/go2_nomesh.xml"), ("g1_walk_flat", "unitree_g1/g1.xml")]


@pytest.mark.parametrize(("task", "file"), ROBOTS)
def test_mass_limits_kinematics_and_free_dynamics_match_menagerie(mujoco, data, task, file):
    ours = mujoco.MjModel.from_xml_string(physics.scene(task).source.xml)
    theirs = mujoco.MjModel.from_xml_path(str(data / "robots" / file))
    assert [ours.body(b).name for b in range(ours.nbody)] == [
        theirs.body(b).name for b in range(theirs.nbody)
    ]
    assert np.allclose(ours.body_mass, theirs.body_mass) and np.allclose(
        ours.jnt_range, theirs.jnt_range, atol=1e-4
    )
    assert np.allclose(np.sort(ours.body_inertia), np.sort(theirs.body_inertia), rtol=1e-3, atol=1e-8)
    limits = theirs.jnt_actfrcrange[1:, 1] if "g1" in task else theirs.actuator_ctrlrange[:, 1]
    assert np.allclose(ours.actuator_forcerange[:, 1], limits)
    random = np.random.default_rng(0)
    for _ in range(5):
        qpos = np.hstack([random.normal(size=7), random.uniform(*ours.jnt_range[1:].T)])
        qvel, torque, results = random.normal(size=ours.nv), random.normal(size=ours.nv), []
        for model in (ours, theirs):
            model.dof_armature, model.dof_damping = 0.01, 0
            model.opt.disableflags = (
                mujoco.mjtDisableBit.mjDSBL_CONSTRAINT | mujoco.mjtDisableBit.mjDSBL_ACTUATION
            )
            state = mujoco.MjData(model)
            state.qpos, state.qvel, state.qfrc_applied = qpos, qvel, torque
            mujoco.mj_forward(model, state)
            results.append(state)
        assert np.allclose(*(state.xipos for state in results), atol=1e-5)
        assert np.allclose(*(state.qacc for state in results), rtol=2e-3, atol=0.02)


@pytest.mark.parametrize("task", ["go2_joystick_flat", "g1_walk_flat"])
def test_robots_collide_with_themselves_but_not_at_rest(mujoco, task):
    model = mujoco.MjModel.from_xml_string(physics.scene(task).source.xml)
    state, random, touching = mujoco.MjData(model), np.random.default_rng(0), []
    for spread in [0] + [1] * 30:
        state.qpos = model.key_qpos[0] + np.hstack(
            [0, 0, 2, np.zeros(4), spread * random.normal(size=model.nu)]
        )
        mujoco.mj_forward(model, state)
        touching.append(state.ncon)
    assert touching[0] == 0 and any(touching)


@pytest.mark.parametrize("task", ["go2_joystick_rough", "g1_walk_flat"])
def test_the_declared_reflection_is_what_a_mirrored_robot_observes(task):
    quiet = {
        f"task.events.{name}": None for name in ("friction", "gains", "encoder_bias", "mass", "com", "push")
    }
    if "rough" in task:
        quiet |= {
            "task.terrain": {"levels": 1, "kinds": ["slope_down"]},
            "task.events.scatter_root.y": [0.8, 0.8],
        }
    fixed = {"task.actions.joint_position.delay": [0, 0], "task.events.scatter_root.z": [0.3, 0.3]}
    env = surefoot.make(task, "mujoco", 2, overrides=quiet | fixed)
    env.reset()
    mirrors, qpos, drawn = env.plan.symmetry, env.backend.qpos, env.buffers["commands.twist.drawn"]

    def mirror(x, name):
        return x[mirrors[name].order] * torch.tensor(mirrors[name].signs).float()

    qpos[1] = torch.cat([qpos[0, :7] * torch.tensor([1, -1, 1, 1, -1, 1, -1]), mirror(qpos[0, 7:], "action")])
    drawn.copy_(torch.tensor([[0.9, 0.8, 0.7, 0, 1, 1], [0.9, 0.2, 0.3, 0, 1, 1]]))
    for action in torch.randn(3, env.action_size, generator=torch.Generator().manual_seed(0)):
        one, other = env.step(torch.stack([action, mirror(action, "action")])).obs["critic"]
    other[9:11] *= -1  # the mirror image's clock is half a period on
    assert torch.allclose(other, mirror(one, "critic"), atol=0.05)


def test_memory_does_not_grow_and_the_cpu_checks_can_fail():
    env = surefoot.make("go2_joystick_flat", "mujoco", 4, overrides={"task.episode_seconds": 0.1})
    env.reset()
    with budget.no_growth(), budget.same_addresses(env):
        for _ in range(200):
            env.advance()
    with pytest.raises(AssertionError, match="grew"), budget.no_growth():
        env.leak = torch.zeros(10)
    with pytest.raises(AssertionError, match="moved"), budget.same_addresses(env):
        env.buffers["target"] = env.buffers["target"].clone()


def test_every_option_that_shapes_the_motion_is_set_whatever_the_file_says(mujoco):
    from surefoot.scene.assembly import _set_options
    from surefoot.scene.spec import PhysicsSpec

    odd = 'timestep="1" integrator="RK4" solver="PGS" cone="elliptic" impratio="9" iterations="1" gravity="0 0 0" density="5" viscosity="1" wind="1 0 0"'
    specs = [
        mujoco.MjSpec.from_string(f"<mujoco><option {text}</mujoco>")
        for text in ("/>", f'{odd}><flag contact="disable"/></option>')
    ]
    for spec in specs:
        _set_options(spec.option, PhysicsSpec())
    assert specs[0].to_xml() == specs[1].to_xml()
