"""What every back end must do. Each lane runs this on its own engine."""

import math

import numpy as np
import physics
import pytest
import torch
from physics import gap

from surefoot import SurefootError
from surefoot.sim.protocol import FIELDS, Effect, SetField


@pytest.fixture(scope="module")
def shared(sim):
    return physics.backend(sim)


@pytest.fixture
def engine(shared):
    for name in shared.fields:
        shared.apply(SetField(name, torch.tensor(shared.request.scene.nominal[name])))
    return shared


def run(engine, steps):
    for _ in range(steps):
        engine.step()


def test_frames_are_in_the_world_and_match_the_current_state(engine, mujoco):
    model, scene = physics.spec(engine).compile(), engine.request.scene
    physics.start(engine, height=2)
    for _ in range(2):  # after a write, then after a step
        data = physics.reference(engine, model)
        mujoco.mj_forward(model, data)
        for index, name in enumerate(scene.frames):
            site = index >= len(scene.bodies)
            item, velocity, rotation = data.site(name) if site else data.body(name), np.zeros(6), np.zeros(4)
            kind = mujoco.mjtObj.mjOBJ_SITE if site else mujoco.mjtObj.mjOBJ_XBODY
            mujoco.mj_objectVelocity(model, data, kind, item.id, velocity, 0)
            mujoco.mju_mat2Quat(rotation, item.xmat)
            frame = engine.frames[0, index]
            assert gap(frame[:3], item.xpos) < 1e-4 and gap(frame[7:], np.roll(velocity, 3)) < 1e-3, name
            assert abs(frame[3:7].cpu().numpy() @ rotation) > 1 - 1e-5, name
        engine.step()


@pytest.mark.parametrize("height", [2, None])
def test_a_short_rollout_follows_mj_step(engine, mujoco, sim, height):
    tolerance = 0.1 if sim == "motrix" and not height else 2e-3  # Motrix has its own contact solver
    model = physics.spec(engine).compile()
    physics.start(engine, height)
    data = physics.reference(engine, model)
    run(engine, 10)
    mujoco.mj_step(model, data, 40)
    assert gap(engine.qpos[0], data.qpos) < tolerance


def test_each_substep_has_its_own_target(engine, mujoco):
    model = physics.spec(engine).compile()
    physics.start(engine, 2)
    engine.ctrl[:, 3] += 0.4
    data = physics.reference(engine, model)
    engine.step()
    for ctrl in engine.ctrl[0]:
        data.ctrl = ctrl.cpu().numpy()
        mujoco.mj_step(model, data)
    assert gap(engine.qvel[0], data.qvel) < 0.02


def test_contact_forces_are_on_the_body_in_the_world_frame(engine):
    physics.start(engine)
    engine.ctrl.copy_(engine.qpos[:, None, 7:])
    engine.qpos[:, 3:7] = torch.tensor([math.cos(0.5), 0, 0, math.sin(0.5)])
    engine.force[:, 0, 0] = 20
    run(engine, 100)
    weight = 9.81 * engine.request.scene.nominal["mass"].sum()
    assert engine.contact_force[0].sum(0).tolist() == pytest.approx([-20, 0, weight], abs=2.5)
    assert (engine.contact_force[0, :, 2] > 5).all()
    physics.start(engine, 2)
    engine.step()
    assert not engine.contact_force.any()


def test_an_external_force_acts_in_the_world_at_the_centre_of_mass(engine, mujoco):
    model = physics.spec(engine).compile()
    physics.start(engine, 2)
    engine.force[1, 2] = torch.tensor([30.0, -20, 10])
    data = physics.reference(engine, model, 1)
    run(engine, 5)
    mujoco.mj_step(model, data, 20)
    assert gap(engine.qpos[1], data.qpos) < 0.1 * gap(engine.qpos[0], data.qpos)


def test_a_restarted_env_equals_a_fresh_one(engine, sim):
    fresh = physics.backend(sim)
    physics.start(engine, seed=1)
    run(engine, 15)
    for each in (engine, fresh):
        physics.start(each)
        run(each, 5)
    tolerance = 1e-3 if sim == "motrix" else 1e-5  # Motrix keeps its warm start
    for name, scale in (("qpos", 1), ("qvel", 30), ("frames", 30), ("contact_force", 1000)):
        assert torch.allclose(getattr(engine, name), getattr(fresh, name), atol=tolerance * scale, rtol=0), (
            name
        )


@pytest.mark.parametrize("where", ["qpos", "qvel", "ctrl"])
def test_a_nan_in_one_env_is_visible_there_and_touches_no_other(engine, where):
    physics.start(engine)
    getattr(engine, where)[1, -1] = math.nan
    run(engine, 2)
    finite = engine.qpos.isfinite().all(1).tolist()
    assert finite[0] and finite[2] and (where == "ctrl" or not finite[1])  # the guard reads targets itself
    assert torch.allclose(engine.qpos[0], engine.qpos[2], atol=1e-4)
    physics.start(engine)
    run(engine, 2)
    assert torch.allclose(engine.qpos[0], engine.qpos[1], atol=1e-3)


def compile_with(engine, name, values):
    spec, scene = physics.spec(engine), engine.request.scene
    for index, value in enumerate(values):
        if name == "gravity":
            spec.option.gravity[index] = value
        elif name == "friction":
            spec.geom(scene.geoms[index]).friction[0] = value
        elif name == "mass":
            body = spec.body(scene.bodies[index])
            body.inertia, body.mass = body.inertia * value / body.mass, value
        elif name == "com":
            spec.body(scene.bodies[index]).ipos = value
        elif name in ("armature", "joint_friction"):
            setattr(spec.joint(scene.joints[index]), name.replace("joint_friction", "frictionloss"), value)
        else:
            motor = spec.actuators[index]
            settings = {
                "stiffness": motor.gainprm[0],
                "damping": -motor.biasprm[2],
                "effort_limit": motor.forcerange[1],
                name: value,
            }
            motor.set_to_position(kp=settings["stiffness"], kv=settings["damping"])
            motor.forcerange = [-settings["effort_limit"], settings["effort_limit"]]
    return spec.compile()


@pytest.mark.parametrize("name", FIELDS)
def test_a_randomised_env_moves_like_a_model_compiled_with_its_values(engine, mujoco, name):
    if name in engine.unsupported:
        assert name not in engine.fields and engine.effect(SetField(name, None)) is Effect.STRUCTURAL
        return
    nominal = engine.request.scene.nominal[name]
    factor = np.random.default_rng(0).uniform(2, 3, nominal.shape)
    changed = {
        "friction": nominal / 4 / factor,
        "effort_limit": nominal / 8 / factor,
        "joint_friction": factor / 2,
        "com": nominal + 0.02 * factor,
    }
    values = changed.get(name, nominal * factor)
    for scale in (1.3, 0.8, 1):  # earlier values must leave no trace
        engine.fields[name][1] = torch.tensor(values * scale)
        physics.start(engine, None if name == "friction" else 2)
    engine.qvel[:, 0] = 1.5
    models = physics.spec(engine).compile(), compile_with(engine, name, values)
    plain, randomised = (physics.reference(engine, model) for model in models)
    steps = 12 if name in ("friction", "gravity", "com") else 2  # a servo soon hides the rest
    run(engine, steps)
    for model, data in zip(models, (plain, randomised), strict=True):
        mujoco.mj_step(model, data, 4 * steps)
    effect = abs(plain.qpos - randomised.qpos).max()
    assert effect > 0.01
    share = 0.3 if "friction" in name else 0.1  # solvers differ most in these
    assert (
        gap(engine.qpos[1], randomised.qpos) < share * effect
        and gap(engine.qpos[0], plain.qpos) < share * effect
    )


def test_a_field_that_was_not_requested_cannot_be_set(sim):
    engine = physics.backend(sim, fields=())
    with pytest.raises(SurefootError, match="mass is shared by all envs"):
        engine.apply(SetField("mass", torch.ones(3, 13)))
