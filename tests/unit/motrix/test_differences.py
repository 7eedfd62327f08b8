"""Motrix's silent differences that the conformance suite does not already pin down."""

import physics
import pytest
import torch

import surefoot


def test_an_effort_limit_is_refused_by_name_before_the_engine_starts(refused):
    message = refused("check", "--sim=motrix", "task.events.weak={term:effort_limit,when:reset}")
    assert "events.weak: motrix cannot randomise effort_limit" in message


def test_startup_randomisation_survives_resets():
    env = surefoot.make("go2_joystick_flat", "motrix", 4, overrides={"task.episode_seconds": 0.04})
    env.reset()
    for _ in range(6):
        env.step(torch.zeros(4, 12))
    masses = env.backend._links[0].get_mass_override(env.backend._data)
    assert masses.std() > 0.05 and masses.tolist() == env.backend.fields["mass"][:, 0].tolist()


def test_motors_stop_at_their_effort_limit(mujoco):
    engine = physics.backend("motrix")
    model = physics.spec(engine).compile()
    physics.start(engine, 2)
    engine.ctrl += 50
    data = physics.reference(engine, model)
    engine.step()
    mujoco.mj_step(model, data, 4)
    assert engine.qvel[0, 6:].abs().mean() == pytest.approx(abs(data.qvel[6:]).mean(), rel=0.3)


def test_the_scene_loads_without_a_warning_about_an_ignored_setting(capfd):
    physics.backend("motrix", described=physics.scene("g1_walk_flat"))
    assert "warn" not in "".join(capfd.readouterr()).lower()


def test_the_same_draw_is_the_same_robot_on_both_cpu_engines():
    airborne = {"task.events.scatter_root.z": [1, 1], "task.events.mass.scale": [0.3, 3]}
    envs = [surefoot.make("g1_walk_flat", sim, 4, overrides=airborne) for sim in ("mujoco", "motrix")]
    assert torch.allclose(*(env.reset()["critic"] for env in envs), atol=1e-4)
    for action in 0.3 * torch.randn(10, 4, 29, generator=torch.Generator().manual_seed(0)):
        steps = [env.step(action) for env in envs]
    assert torch.allclose(*(env.backend.qpos for env in envs), atol=5e-3)
    assert torch.allclose(*(step.reward for step in steps), atol=5e-3)
