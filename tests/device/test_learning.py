import json
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "algo"),
    [
        ("go2_joystick_flat", "ppo"),
        ("g1_walk_flat", "ppo"),
        ("g1_walk_flat", "flashsac"),
        ("g1_motion_tracking", "ppo"),
    ],
)
def test_the_default_recipe_passes_its_gate(cli, task, algo):
    assert cli("train", "--task", task, "--algo", algo, "--sim=mjwarp")[0] == 0
    assert cli("eval", "--json=gate.json")[0] == 0
    assert json.loads(Path("gate.json").read_text())["missed"] == []
