from pathlib import Path

import pytest

from surefoot.play import subject


@pytest.fixture
def tiny():
    """Overrides for a run of a moment."""
    return [
        "--sim=mujoco",
        "algo.num_envs=4",
        "algo.rollout_steps=4",
        "algo.max_iterations=2",
        "sim.threads=1",
    ]


@pytest.fixture
def brief():
    """Overrides for a walk gate of a moment."""
    dropped = ["trials.stand", "trials.pushed", "limits.stand_drift"]
    return [
        "--num-envs=2",
        "task.gate.trials.walk.seconds=0.4",
        *(f"task.gate.{key}=null" for key in dropped),
    ]


@pytest.fixture
def demos():
    return Path(subject.__file__).parent / "demos"


@pytest.fixture
def examples():
    return Path(__file__).parents[3] / "examples"
