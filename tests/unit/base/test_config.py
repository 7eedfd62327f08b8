import sys

import pytest

from surefoot import SurefootError
from surefoot.config import documents, overrides
from surefoot.config.compose import compose, load_task

MINE = "extends: go2_joystick_flat\nrewards:\n  action_rate: {weight: -1e-3}\n  upright: null\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian", "did you mean 'train'"),
        ("train --tsak x", "unknown flag '--tsak'; did you mean '--task'"),
        ("train --sim mujocco", "did you mean 'mujoco'"),
        ("train --task go2_joystik_flat", "did you mean 'go2_joystick_flat'"),
        ("train algo.num_env=4", "did you mean 'num_envs'"),
        ("train sede=1", "did you mean 'seed'"),
        ("train algo.num_envs=0", "algo.num_envs"),
        ("train algo.gamma=high", "algo.gamma"),
        ("train task.rewards.uprigth=null", "did you mean 'upright'"),
        ("train seed=1,2", "add --multirun"),
        ("train seed", "key=value"),
        ("train sim.name=x", "unknown sim"),
        ("train --task missing.yaml", "cannot read"),
        ("train --terms missing.py", "cannot read"),
        ("train", "'mujoco' extra"),
        ("eval --run nowhere", "not a run folder"),
        ("eval", "there is no run"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(refused, tmp_path, monkeypatch, words, message):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    monkeypatch.delitem(sys.modules, "surefoot.scene.assembly", raising=False)
    assert message in refused(*words.split())
    assert not [*tmp_path.iterdir()]


def test_overrides_follow_hydra_and_paths_stay_as_typed():
    path = "/data/my clips (new), [v2]/${x}.npz"
    words = ["seed=range(1,3)", "+algo.hidden=[8,4],[2]", "~task.events.push", f"task.motion={path}"]
    runs = overrides.parse(words, multirun=True)
    assert [(run["seed"], run["algo.hidden"]) for run in runs] == [
        (1, [8, 4]),
        (1, [2]),
        (2, [8, 4]),
        (2, [2]),
    ]
    config = compose(runs[0])
    assert config.task.motion == path and "push" not in config.task.events


@pytest.mark.parametrize(
    "saved",
    [
        MINE.encode(),
        MINE.encode("utf-8-sig"),
        MINE.encode("utf-16"),
        MINE.replace("\n", "\r\n").encode(),
        f"---\n# é\n{MINE}\n\n".encode(),
    ],
)
def test_a_task_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "mine.yaml").write_bytes(saved)
    config = compose({"task": str(tmp_path / "mine.yaml")})
    assert config.task.rewards["action_rate"].weight == -0.001 and "upright" not in config.task.rewards
    assert config.algo == compose({}).algo  # the recipe is inherited


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "is empty"),
        (b"a: 1\nb: 2\na: 3\n", "line 3: 'a' is given twice"),
        (b"a:\n\tb: 1\n", "line 2"),
        (b"about: caf\xe9\n", "UTF-8"),
        (b"a: !!python/object/apply:os.getcwd []\n", "line 1"),
        (b"a: &a [*a]\n", "expands to more"),
        (b"extends: mine.yaml\n", "extends itself"),
        (b"extends: go2_joystick_flat\nmetrics:\n  drift:\n", "write drift: {}"),
        (b"#" * 1_100_000, "limit of 1 MB"),
    ],
    ids=range(9),
)
def test_a_bad_task_file_gets_its_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_bytes(text)
    with pytest.raises(SurefootError, match=message):
        load_task(str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize("algo", documents.shipped("algo"))
def test_every_shipped_task_has_one_meaning_on_every_engine(algo):
    for task in documents.shipped("task"):
        configs = [compose({"task": task, "algo": algo, "sim": sim}) for sim in documents.shipped("sim")]
        cuda = compose({"task": task, "algo": algo, "algo.device": "cuda"})
        assert len(configs) == 3 and all(config.task == cuda.task for config in configs)
