import io
import json
import math
import os
import signal

import pytest
import torch
import toy
from rich.console import Console

from surefoot import SurefootError
from surefoot.runs import checkpoint, manifest
from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import RunFolder
from surefoot.runs.foreign import load_foreign
from surefoot.runs.panel import LivePanel

CURRICULUM = {"curricula.ramp": {"target": "rewards.upright.weight", "steps": [0, 90], "start": 0, "end": 5}}


@pytest.fixture
def folder(tmp_path):
    return RunFolder.create(str(tmp_path / "run"), "toy")


@pytest.fixture
def saved(monkeypatch, folder):
    toy.trainer(monkeypatch, algo__max_iterations=1).run(folder)
    return folder.checkpoints()[-1]


@pytest.mark.parametrize(
    "settings", [{}, {"algo": "flashsac", "algo__save_replay": True}, {"algo__overlap": True}]
)
def test_resuming_equals_never_stopping(monkeypatch, tmp_path, settings):
    whole, second = (toy.trainer(monkeypatch, toy.walking() | CURRICULUM, **settings) for _ in range(2))
    for _ in range(3):
        whole.iterate()
    whole.checkpoint().save(tmp_path / "saved")
    second.resume(Checkpoint.load(tmp_path / "saved"))
    for _ in range(2):
        whole.iterate(), second.iterate()
    assert second.iteration == 5
    for name, tensor in whole.state_dict().items():
        assert torch.equal(tensor, second.state_dict()[name]), name


def test_flashsac_without_its_replay_refills_it_before_it_updates(monkeypatch):
    first, second = (toy.trainer(monkeypatch, algo="flashsac", algo__warmup_steps=16) for _ in range(2))
    for _ in range(3):
        first.iterate()
    second.resume(first.checkpoint())
    updates = [second.iterate()["updates"] for _ in range(3)]
    assert updates[0] == updates[1] > 0 and updates[2] == 1.5 * updates[0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-20], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: data[:-3] + b"xyz", "checksum"),
        (lambda data: data.replace(b'"format":"1"', b'"format":"9"'), "format 9, newer"),
    ],
)
def test_a_bad_checkpoint_is_named_as_such(saved, damage, message):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(SurefootError, match=message):
        Checkpoint.load(saved)


def test_a_checkpoint_is_as_readable_as_any_new_file(saved):
    plain = saved.with_name("plain")
    plain.touch()
    assert saved.stat().st_mode == plain.stat().st_mode


def test_a_full_disk_keeps_the_last_good_checkpoint(monkeypatch, saved):
    def fill(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    good = Checkpoint.load(saved)
    monkeypatch.setattr(checkpoint, "save_file", fill)
    with pytest.raises(SurefootError, match="No space left"):
        good.save(saved)
    assert Checkpoint.load(saved).progress == good.progress and [*saved.parent.iterdir()] == [saved]


def test_a_new_run_never_takes_an_old_folder_or_a_busy_one(monkeypatch, tmp_path, folder):
    monkeypatch.chdir(tmp_path)
    assert (
        len({RunFolder.create(None, "../x").path.resolve() for _ in range(3)})
        == len([*tmp_path.glob("runs/*")])
        == 3
    )
    with pytest.raises(SurefootError, match="not empty"):
        RunFolder.create(str(folder.path), "toy")
    with (
        folder.locked(),
        pytest.raises(SurefootError, match="another process"),
        RunFolder(folder.path).locked(),
    ):
        pass


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(monkeypatch, folder, number):
    trainer = toy.trainer(monkeypatch, algo__max_iterations=50)
    iterate = trainer.iterate

    def interrupted():
        if trainer.iteration == 2:
            os.kill(os.getpid(), number)
        return iterate()

    trainer.iterate = interrupted
    assert trainer.run(folder) == number
    assert Checkpoint.load(folder.checkpoints()[-1]).progress["iteration"] == 3


def test_metrics_have_each_iteration_once_after_a_crash(monkeypatch, folder):
    toy.trainer(monkeypatch, algo__max_iterations=3).run(folder)
    log = folder.path / "metrics.jsonl"
    log.write_text(log.read_text() + '{"iteration": 4, "env')
    again = toy.trainer(monkeypatch, algo__max_iterations=4)
    again.resume(Checkpoint.load(folder.checkpoints()[0]))
    again.run(folder)
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(row["iteration"], row["env_steps"]) for row in rows] == [(n, 160 * n) for n in (1, 2, 3, 4)]
    assert b"train/steps_per_s" in next(folder.path.glob("events.out.tfevents*")).read_bytes()


def test_a_sustained_nan_rate_stops_the_run_with_its_cause_and_one_dump(monkeypatch, folder):
    class Unstable(toy.Toy):
        def step(self):
            self.qvel[0] = math.nan

    with pytest.raises(SurefootError, match="the first came from the physics"):
        toy.trainer(monkeypatch, backend=Unstable).run(folder)
    assert len([*folder.path.glob("nan_dump*")]) == 1


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_pt_file_never_runs_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.save({"model_state_dict": Payload()}, "policy.pt")
    with pytest.raises(SurefootError, match="could run code"):
        load_foreign(tmp_path / "policy.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("width", [80, 140])
@pytest.mark.parametrize("mps", [None, "ambient"])
def test_the_panel_shows_everything_within_its_width(monkeypatch, width, mps):
    trainer = toy.trainer(monkeypatch, toy.walking(), algo="flashsac")
    console = Console(file=io.StringIO(), width=width)
    panel = LivePanel(console, "[bold]name", trainer.manifest | {"mps": mps}, 10)
    panel.write(trainer.iterate() | {"eta_s": 61})
    panel.close()
    text = console.file.getvalue()
    for expected in (
        "[bold]name",
        "ETA 0:01:01",
        "track_lin_vel",
        "Backend Step",
        "Reset Done",
        "replay",
        "memory",
    ):
        assert expected in text
    assert ("CUDA MPS" in text) == bool(mps) and "…" not in text
    assert max(map(len, text.splitlines())) <= width and len(text.splitlines()) <= 24


def test_mps_is_on_only_if_requested_and_verified(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_MPS_PIPE_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (manifest.mps_state(False, cuda=False), manifest.mps_state(False, cuda=True)) == (None, "off")
    (tmp_path / "nvidia-cuda-mps-control.pid").write_text(f"{os.getpid()}\n")
    assert manifest.mps_state(False, cuda=True) == "ambient"
    with pytest.raises(SurefootError, match="cannot be verified"):
        manifest.mps_state(True, cuda=True)
    control = tmp_path / "nvidia-cuda-mps-control"
    control.write_text(
        f'#!/bin/sh\nread ask\n[ "$ask" = get_server_list ] && echo 77 || echo {os.getpid()}\n'
    )
    control.chmod(0o755)
    assert manifest.mps_state(True, cuda=True) == "on"
