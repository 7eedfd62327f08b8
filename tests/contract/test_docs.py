"""Every command and Python block in the docs runs, on a small budget, in the order of its page."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from surefoot.cli.main import parser
from surefoot.config import compose
from surefoot.play import evaluate
from surefoot.task.term import REGISTRY

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The user's own files in the docs -> public ones.
STAND_INS = {
    "robot.urdf": "robots/unitree_urdf/go2.urdf",
    "panda.xml": "robots/franka_emika_panda/panda_collision_only.xml",
    "dance.csv": "motions/csv36/flip_360_009__A416.csv",
    "flip.npz": "motions/unilab_npz/flip_from_wall_104__A304.npz",
    "kick.onnx": "policies/mjlab/spinkick_safe.onnx",
    "g1_policy.onnx": "policies/playground/g1_policy.onnx",
}


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def small(monkeypatch):
    """The documented words, with small budgets put in underneath."""
    from surefoot.play import viewer

    whole, trial = compose.compose, evaluate.run_trial
    budget = {"algo.num_envs": 4, "algo.rollout_steps": 4, "algo.max_iterations": 1, "sim": "mujoco"}
    monkeypatch.setattr(
        compose,
        "compose",
        lambda changes: whole(changes if "algo.minibatches" in changes else changes | budget),
    )
    monkeypatch.setattr(
        evaluate,
        "run_trial",
        lambda s, t, _, watch: trial(s, t.model_copy(update={"seconds": 0.1}), 1, watch),
    )
    monkeypatch.setattr(viewer, "_ticks", lambda period: range(3))
    monkeypatch.setattr("surefoot.learn.bench._repeat", lambda work, *_: (work(), (1, 1.0))[1])


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, cli, small, request):
    shutil.copytree(ROOT / "examples", "examples")
    for language, block in blocks(page):
        if language == "python":
            exec(block, {"__name__": "docs"})
            continue
        for line in block.replace("\\\n", "").splitlines():
            words = shlex.split(line, comments=True)[2:]  # after `uv run`
            for name in STAND_INS.keys() & {word.rpartition("=")[2] for word in words}:
                Path(name).unlink(missing_ok=True)
                Path(name).symlink_to(request.getfixturevalue("data") / STAND_INS[name])
            if words[0] in ("train", "eval", "surefoot"):
                status, _, error = cli(*words[words[0] == "surefoot" :])
                assert status == 0, f"{line}\n{error}"
            elif words[0] == "torchrun":  # run for real in test_training.py
                assert parser().parse_args(words[words.index("surefoot") + 1 :]).handler
            elif words[0] != "tox":  # these run tests or take minutes
                assert (ROOT / words[words[0] == "python"]).is_file()


def test_links_lead_somewhere_and_the_term_list_is_whole():
    for page in PAGES:
        for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    import surefoot.terms  # noqa: F401

    listed = (ROOT / "docs/terms.md").read_text()
    terms = [t for kind, named in REGISTRY.items() if kind != "derived" for t in named.values()]
    assert [
        t.name for t in terms if t.function.__module__.startswith("surefoot.") and f"`{t.name}`" not in listed
    ] == []


def test_the_support_page_is_up_to_date():
    assert (
        runpy.run_path(str(ROOT / "benchmarks/support.py"))["page"]()
        == (ROOT / "docs/support.md").read_text()
    )
