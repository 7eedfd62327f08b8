"""What users stored opens whole. tests/fixtures/ has one checkpoint per format version."""

import shutil
from pathlib import Path

import pytest
import torch

from surefoot.runs.checkpoint import FORMAT, Checkpoint

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_checkpoint_resumes_evaluates_and_exports(cli, version):
    Path("run/checkpoints").mkdir(parents=True)
    stored = shutil.copy(
        FIXTURES / f"format_{version}.safetensors", "run/checkpoints/iteration_00000002.safetensors"
    )
    before = Checkpoint.load(Path(stored))
    assert cli("export", "--run=run", "--out=policy.onnx")[0] == 0
    assert cli("eval", "--run=run", "--num-envs=1", "task.gate.trials.walk.seconds=0.1")[0] == 0
    assert cli("train", "--resume=run", "algo.max_iterations=3")[0] == 0
    after = Checkpoint.load(Path("run/checkpoints/iteration_00000003.safetensors"))
    assert after.state.keys() >= before.state.keys() and after.abi == before.abi
    assert torch.equal(after.state["env.field.mass"], before.state["env.field.mass"])
