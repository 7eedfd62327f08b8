import pytest
import torch
import toy

from surefoot import SurefootError, derived, event, observation, q, reward, state, use, write
from surefoot.task import abi


@reward
def branches(pos=q.joint_pos()):
    return pos[:, 0] if pos.sum() > 0 else pos[:, 1]


@reward
def goes_to_numpy(pos=q.joint_pos()):
    return pos.new_tensor(pos.numpy()[:, 0])


@reward
def selects_by_mask(pos=q.joint_pos()):
    return pos[pos[:, 0] > 0, 0]


@reward
def draws_globally(pos=q.joint_pos()):
    return torch.rand_like(pos[:, 0])


@reward
def makes_a_cpu_tensor(pos=q.joint_pos()):
    return pos @ torch.ones(2)


@reward
def edits_its_input(pos=q.joint_pos()):
    return pos.mul_(2).sum(1)


@reward
def forgets_to_sum(pos=q.joint_pos()):
    return pos


@reward
def undeclared(pos: torch.Tensor):
    return pos


@reward
def echo(other=use("rewards.other", key="of")):
    return other


@observation
def remembers(memory=state(1)):
    return memory


@observation
def unmirrored(pos=q.joint_pos()):
    return pos


@event
def returns_instead(pos=write(q.joint_pos())):
    return pos + 1


@event
def reads_a_stale_pose(pos=write(q.joint_pos()), feet=q.body_pos_w("feet")):
    pos += feet[..., 2]


CALLS = []


@derived
def counted(pos=q.joint_pos()):
    CALLS.append(1)
    return pos.sum(1)


@reward
def reads_counted(value=use(counted)):
    return value


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        ("branches", "torch.where"),
        ("goes_to_numpy", "on the host"),
        ("selects_by_mask", "shape depends on the data"),
        ("draws_globally", "uniform"),
        ("makes_a_cpu_tensor", "device="),
        ("edits_its_input", "in place"),
        ("forgets_to_sum", r"one value per env, not \(envs, 2\)"),
        ("undeclared", "say what 'pos' is"),
    ],
)
def test_a_term_that_breaks_a_rule_is_named_with_the_fix(term, advice):
    with pytest.raises(SurefootError, match=f"rewards.mine \\({term}\\).*{advice}"):
        toy.plan({"rewards.mine": {"term": term, "weight": 1}})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards.action_rat.weight": 1}, "did you mean 'action_rate'"),
        ({"rewards.posture": {"weight": 1, "sdt": 1}}, "unknown key 'sdt'; did you mean 'std'"),
        ({"rewards.posture": {"weight": 1, "std": "wide"}}, "rewards.posture.std"),
        ({"rewards.posture": {"weight": 1, "joints": "left_hipp"}}, "did you mean 'left_hip'"),
        ({"rewards.posture": {"weight": 1, "joints": "*_hip"}}, "not a regular expression"),
        (
            {
                "rewards.a": {"term": "echo", "weight": 1, "of": "rewards.b"},
                "rewards.b": {"term": "echo", "weight": 1, "of": "rewards.a"},
            },
            "cycle: rewards.a -> rewards.b -> rewards.a",
        ),
        ({"rewards.echo.weight": 1}, "unknown entry 'rewards.other'"),
        ({"terminations.too_low": {}}, "must set 'height'"),
        ({"observations.actor.remembers": {}}, "cannot keep state"),
        ({"observations.actor.unmirrored": {}, "symmetric": True}, "declare its reflection"),
        ({"observations.actor.clip_joints": {}}, "needs task.motion"),
        ({"events.returns_instead.when": "reset"}, "would be ignored"),
        ({"events.reads_a_stale_pose.when": "reset"}, "not yet known"),
        ({"events.push.when": "interval"}, "go together"),
        ({"events.push.when": "startup"}, "first reset would undo"),
        ({"events.friction": {"when": "reset", "bodies": "feet", "range": [2, 1]}}, r"give \[low, high\]"),
        ({"events.gains": {"when": "interval", "every": [1, 2]}}, "not at intervals"),
        ({"actions.joint_torque": {}}, "already drives"),
        ({"actions.joint_position.scale": {"left_hip": 1}}, "no pattern matches right_hip"),
        (
            {"curricula.ramp": {"target": "rewards.x.weight", "steps": [0, 1], "start": 0, "end": 1}},
            "unknown parameter",
        ),
    ],
)
def test_a_mistake_in_a_task_is_named(changes, message):
    with pytest.raises(SurefootError, match=message):
        toy.plan(changes)


def test_debug_lets_a_term_branch():
    assert "rewards.branches" in toy.plan({"rewards.branches.weight": 1}, debug=True).nodes


def test_a_shared_quantity_is_computed_once_per_step():
    env = toy.env({f"rewards.{name}": {"term": "reads_counted", "weight": 1} for name in "ab"})
    CALLS.clear()
    env.step(torch.zeros(4, 2))
    assert len(CALLS) == 1


def test_only_what_is_read_is_sensed():
    assert toy.plan().request.frames == toy.plan().request.contacts == toy.plan().request.fields == ()
    request = toy.plan({"rewards.feet_slip": {"weight": 1, "feet": "right_foot"}}).request
    assert request.frames == request.contacts == (2,)


def test_privileged_inputs_are_traced_through_derived_terms():
    plan = toy.plan({"observations.actor.foot_contact": {}, "observations.actor.projected_gravity": {}})
    assert plan.privileged == {"foot_contact": ["contact_force_w"]}
    assert not toy.plan(toy.walking()).privileged


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"rewards.alive.weight": 9}, None),
        ({"observations.actor.joint_pos.noise": 0.5}, None),
        ({"commands.twist.vx": [0, 2]}, None),
        ({"observations.actor.joint_pos.scale": 2}, r"observations\[joint_pos\].scale"),
        ({"observations.actor.joint_pos.joints": ["right_hip", "left_hip"]}, "joints"),
        ({"observations.actor.last_action.history": 2}, "history"),
        ({"commands.gait.period": 0.3}, "period was 0.56, is 0.3"),
        ({"actions.joint_position.clip": [-1, 1]}, "clip"),
        ({"physics.substeps": 5}, "control_dt"),
    ],
)
def test_the_fingerprint_follows_what_a_policy_depends_on(change, field):
    before, after = toy.plan(toy.walking()), toy.plan(toy.walking() | change)
    assert (before.fingerprint == after.fingerprint) == (field is None)
    if field:
        with pytest.raises(SurefootError, match=field):
            abi.require_same(before.abi, after.abi)
