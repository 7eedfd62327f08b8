"""Graph invalidation and overflow, on whichever device Warp has."""

import physics
import pytest
import torch

import surefoot
from surefoot.sim.protocol import Effect, Resize, SetField, StaleGraphError


@pytest.fixture
def engine():
    return physics.backend("mjwarp", deterministic=True)


def outcome(engine, step):
    physics.start(engine)
    engine.qvel[:, 0] = 1
    for _ in range(4):
        step()
    return engine.qpos.clone()


def eagerly(engine):
    import warp

    with warp.ScopedDevice(engine._device):
        return outcome(engine, engine.step_eagerly)


@pytest.mark.parametrize(
    ("owner", "name"), [("model", "geom_friction"), ("model", "dof_damping"), ("data", "qvel")]
)
def test_a_swapped_array_is_refused_before_replay_and_recapture_gives_the_eager_result(engine, owner, name):
    import warp

    before = outcome(engine, engine.step)
    clone = warp.clone(getattr(getattr(engine, owner), name))
    warp.to_torch(clone).fill_(0.05)
    setattr(getattr(engine, owner), name, clone)
    start = engine.qpos.clone()
    with pytest.raises(StaleGraphError, match=name):
        engine.step()
    assert torch.equal(engine.qpos, start)
    engine.recapture()
    assert (warp.to_torch(getattr(getattr(engine, owner), name)) == 0.05).all()
    after = outcome(engine, engine.step)
    assert torch.equal(after, eagerly(engine)) and torch.equal(after, before) == (name != "dof_damping")


def test_an_in_place_write_needs_no_recapture(engine):
    before, graph = outcome(engine, engine.step), engine.graphs["step"]
    change = SetField("mass", 2 * engine.fields["mass"])
    assert engine.effect(change) is Effect.DERIVED
    engine.apply(change)
    after = outcome(engine, engine.step)
    assert (
        engine.graphs["step"] is graph
        and not torch.equal(before, after)
        and torch.equal(after, eagerly(engine))
    )


def test_derived_constants_are_per_env(engine):
    import warp

    engine.fields["mass"][1] *= 2
    physics.start(engine)
    totals = warp.to_torch(engine.model.body_subtreemass)[:, 1]
    assert (totals / totals[0]).tolist() == pytest.approx([1, 2, 1])


def test_resizing_recaptures_and_keeps_the_state_where_it_is(engine):
    before, address = outcome(engine, engine.step), engine.qpos.data_ptr()
    assert engine.effect(Resize(64, 256)) is Effect.REALLOCATES
    engine.apply(Resize(64, 256))
    assert engine.qpos.data_ptr() == address and torch.equal(engine.qpos, before)
    assert torch.allclose(outcome(engine, engine.step), before, atol=1e-4)


def test_lost_contacts_make_steps_invalid_until_the_buffers_have_grown():
    small = {"sim.contacts": 1, "sim.constraints": 128, "debug": True}
    env, rounds = surefoot.make("go2_joystick_flat", "mjwarp", 4, overrides=small), []
    while not rounds or rounds[-1][1]:
        env.reset()
        valid = all([env.step(torch.zeros(4, 12)).valid.all() for _ in range(12)])  # noqa: C419
        rounds.append((valid, bool(env.statistics()["overflow"])))
        env.backend.settings = env.backend.settings.model_copy(update={"constraints": 64})
    assert rounds[0] == (False, True) and rounds[-1] == (True, False) and env.backend.settings.contacts >= 4
