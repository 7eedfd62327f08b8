import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import RunFolder, find_checkpoint


def latest(run):
    return Checkpoint.load(find_checkpoint(run))


@pytest.mark.parametrize("task", ["go2_joystick_rough", "g1_motion_tracking"])
def test_resuming_equals_never_stopping_bit_for_bit(cli, tiny, task):
    start = ["train", "--task", task, *tiny, "task.episode_seconds=0.5", "algo.rollout_steps=15"]
    cli(*start, "algo.max_iterations=5", "run.dir=whole")
    cli(*start, "run.dir=parts")
    assert cli("train", "--resume=parts", "algo.max_iterations=5")[0] == 0
    whole, parts = latest("whole").state, latest("parts").state
    assert {"env.state.level", "env.state.clip_failures"} & whole.keys()
    assert [name for name in whole if not torch.equal(whole[name], parts[name])] == []


def test_resume_names_what_it_cannot_change_and_a_truncated_checkpoint(cli, refused, tiny):
    cli("train", *tiny, "run.dir=run")
    assert "cannot change algo.gamma, seed;" in refused(
        "train", "--resume=run", *tiny, "algo.gamma=0.5", "seed=3"
    )
    assert "has finished" in refused("train", "--resume=run")
    newest = find_checkpoint("run")
    newest.write_bytes(newest.read_bytes()[:5000])
    assert "is truncated" in refused("eval", "--run=run")
    assert "resume from iteration_00000001" in refused("train", "--resume=run")


FORKING = """
import os, random, signal, sys, time
from surefoot.cli import train
from surefoot.cli.main import main
import surefoot.sim.mujoco, surefoot.scene.model, tensorboardX, hydra.core.override_parser.overrides_parser
random.seed(0)
for _ in range(20):
    written = os.stat("run/metrics.jsonl").st_size
    if not (child := os.fork()):
        os._exit(main(["train", "--resume=run", "algo.max_iterations=99999", "run.save_seconds=0"]))
    while os.stat("run/metrics.jsonl").st_size <= written:
        assert not os.waitpid(child, os.WNOHANG)[0], "the run did not resume"
        time.sleep(0.005)
    time.sleep(random.uniform(0, 0.1))
    os.kill(child, signal.SIGKILL)
    os.wait()
"""


def test_twenty_random_kills_each_leave_a_run_that_resumes(cli, tiny):
    cli("train", *tiny, "run.dir=run")
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=300, stdout=subprocess.DEVNULL)
    end = latest("run").progress["iteration"] + 1
    assert cli("train", "--resume=run", f"algo.max_iterations={end}")[0] == 0
    assert [json.loads(line)["iteration"] for line in Path("run/metrics.jsonl").read_text().splitlines()] == [
        *range(1, end + 1)
    ]
    assert len([*Path("run/checkpoints").iterdir()]) == 3


def test_a_run_is_evaluated_as_it_was_trained_after_its_task_changed_and_its_folder_moved(
    cli, refused, tiny, brief
):
    Path("mine.yaml").write_text("extends: go2_joystick_flat\n")
    out = cli("train", "--task=mine.yaml", *tiny, "run.dir=my run")[1]
    assert "uv run eval --run 'my run' --render-mode interactive" in out
    before = cli("eval", "--run=my run", *brief)[1]
    Path("mine.yaml").write_text("extends: go2_joystick_flat\nactions: {joint_position: {scale: 0.5}}\n")
    shutil.move("my run", "moved")
    assert cli("eval", "--run=moved", *brief, "task.rewards.upright.weight=5")[1] == before
    message = refused("eval", "--run=moved", "--task=mine.yaml")
    assert "actions[joint_position].scale[0] was 0.25, is 0.5" in message and "retrain" not in message


def test_init_from_takes_the_weights_under_other_rewards(cli, tiny, demos):
    frozen = [
        "algo.max_iterations=1",
        "algo.epochs=1",
        "algo.learning_rate=1e-5",
        "task.rewards.upright.weight=9",
    ]
    cli("train", *tiny, "run.dir=first")
    for index, source in enumerate(["first", demos / "go2.safetensors"]):
        assert cli("train", *tiny, *frozen, "--init-from", source, f"run.dir={index}")[0] == 0
        old, new = (latest(str(run)).policy.layers[1][1][0] for run in (source, index))
        assert torch.allclose(old, new, atol=1e-3)


def test_a_sweep_gives_each_run_its_folder_and_is_checked_before_any_starts(cli, refused, tiny):
    assert "algo.gamma" in refused("train", "-m", *tiny, "algo.gamma=0.9,7", "run.dir=sweep")
    assert cli("train", "-m", *tiny, "seed=1,2", "run.dir=sweep")[0] == 0
    assert [latest(f"sweep/{index}").config["seed"] for index in range(2)] == [1, 2]


def test_a_nan_dump_replays_the_blow_up(cli, tiny):
    blast = "task.events.external_force={when:interval,every:[0.04,0.04],bodies:base,newtons:[1e15,0,0]}"
    _, _, warning = cli("train", *tiny, blast, "run.dir=run")
    status, out, _ = cli("replay", warning.split("replay ")[1].strip("`\n"))
    assert status == 0 and "because of the physics" in out
    assert out.count("breaks") == 1 and out.strip().endswith("breaks")


def test_bench_reports_three_rates(cli, tiny):
    assert cli("bench", *tiny, "--seconds=0.1", "--json=bench.json")[0] == 0
    rates = json.loads(Path("bench.json").read_text())
    assert rates["physics_steps_per_s"] > rates["env_steps_per_s"] > 0 and rates["train_steps_per_s"] > 0


def test_wandb_logs_offline(cli, tiny, monkeypatch, tmp_path):
    for name, value in {
        "MODE": "offline",
        "ERROR_REPORTING": "false",
        "CONFIG_DIR": tmp_path,
        "CACHE_DIR": tmp_path,
    }.items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))
    assert cli("train", *tiny, "run.dir=run", "run.wandb=test")[0] == 0
    assert b"steps_per_s" in next(Path("run").glob("wandb/offline-run-*/*.wandb")).read_bytes()
    sys.modules["wandb"].teardown()


def ranks(*words):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.Popen(
        [*launcher, "-m", "surefoot", "train", *words],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )


@pytest.mark.parametrize("algo", ["ppo", "flashsac"])
def test_two_ranks_share_weights_draw_apart_and_end_together(cli, tiny, algo):
    endless = ["algo.max_iterations=99999", "run.save_seconds=0", "run.keep=99999", "run.dir=run"]
    with ranks(
        f"--algo={algo}", *tiny, *endless, *["algo.warmup_steps=4", "algo.batch_size=16"] * (algo != "ppo")
    ) as job:
        while len(RunFolder(Path("run")).checkpoints()) < 3:
            assert job.poll() is None, job.stderr.read().decode()
            time.sleep(0.1)
        workers = psutil.Process(job.pid).children()
        next(worker for worker in workers if worker.environ().get("RANK") == "1").kill()
        assert b"SIGKILL" in job.communicate(timeout=90)[1] and job.returncode
    assert not any(worker.is_running() for worker in workers)
    for path in RunFolder(Path("run")).checkpoints()[:3]:
        state = Checkpoint.load(path).state
        weights = [name for name in state if name.startswith("learner.weights.")]
        assert weights and all(torch.equal(state[name], state[f"rank1.{name}"]) for name in weights)
    assert not {*state["env.env_keys"].tolist()} & {*state["rank1.env.env_keys"].tolist()}
    assert not torch.equal(state["env.action"], state["rank1.env.action"])
