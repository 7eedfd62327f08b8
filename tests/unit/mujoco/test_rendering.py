import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from surefoot.play import recording
from surefoot.scene.description import Source


def frames(path):
    import imageio_ffmpeg

    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader], int)


@pytest.fixture
def record(cli, demos, brief, monkeypatch):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    return lambda: cli(
        "eval",
        "--run",
        demos / "go2.safetensors",
        *brief,
        "--video=it's a $video.mp4",
    )


@pytest.mark.parametrize("backend", [None, "osmesa"])
def test_a_video_shows_a_moving_robot_and_a_growing_progress_bar(record, monkeypatch, backend):
    if backend:
        monkeypatch.setenv("MUJOCO_GL", backend)
    assert record()[::2] == (0, "")
    video = frames("it's a $video.mp4")
    bar = (video[:, -2, :, 0] - video[:, -2, :, 2] > 100).mean(1)
    assert len(video) == 10 and bar.tolist() == pytest.approx(np.arange(1, 11) / 10, abs=0.02)
    assert abs(video[0] - video[-1])[150:400, 200:440].mean() > 2 and (video[0, :40, :200].min(2) > 240).any()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("glfw", "unset MUJOCO_GL=glfw"),
        ("no gl", "apt-get install"),
        ("model", "not valid MJCF"),
        ("killed", "killed by signal 9"),
        ("hung", "killed"),
    ],
)
def test_a_failed_video_is_one_warning_and_the_measures_still_print(record, monkeypatch, fault, cause):
    scripts = {
        "no gl": "exit(3)",
        "killed": "import os; print(0, flush=True); os.kill(os.getpid(), 9)",
        "hung": "print(0, flush=True); __import__('time').sleep(999)",
    }
    if fault == "glfw":
        monkeypatch.setenv("MUJOCO_GL", "glfw")
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            monkeypatch.delenv(name, raising=False)
    elif fault == "model":
        save = recording.Recording.save
        monkeypatch.setattr(
            recording.Recording,
            "save",
            lambda self, path: setattr(self, "source", Source("<mujoco")) or save(self, path),
        )
    else:
        monkeypatch.setattr(recording, "WORKER", [sys.executable, "-c", scripts[fault]])
        monkeypatch.setattr(recording, "SILENCE", 2)
    status, out, warning = record()
    assert status == 0 and "lin_vel_error" in out and warning.count("\n") == 1 and cause in warning
    assert not [*Path().glob("*.mp4")] and not [*Path().glob(".*")]


@pytest.mark.parametrize(("platform", "backends"), [("linux", ["egl", "osmesa"]), ("darwin", ["glfw"])])
def test_linux_never_tries_glfw(monkeypatch, platform, backends):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    assert recording.gl_backends() == backends


def test_a_flag_that_the_mode_would_ignore_is_refused(refused, demos):
    assert "--video records" in refused("demo", "--render-mode=interactive", "--video=v.mp4")
    run = f"--run={demos / 'go2.safetensors'}"
    assert "--json" in refused("eval", run, "--render-mode=interactive", "--json=gate.json")


def test_the_wall_flip_video_has_the_wall_and_the_ghost(cli, tiny, data):
    clip = data / "motions/unilab_npz/flip_from_wall_104__A304.npz"
    cli("train", "--task=g1_wall_flip_tracking", f"task.motion={clip}", *tiny, "run.dir=run")
    assert cli("eval", "--run=run", "--num-envs=1", "--render-mode=record", "--video=v.mp4")[::2] == (0, "")
    red, green, blue = frames("v.mp4")[:, :-10].T
    assert ((red > green + 15) & (green > blue + 5)).mean() > 0.02 and (
        (green > red + 25) & (green > blue + 8)
    ).mean() > 0.002


def test_menageries_meshes_dress_the_robot_and_never_reach_the_physics(data, monkeypatch):
    import physics

    from surefoot.scene.looks import dressed

    source = physics.scene("g1_walk_flat").source
    monkeypatch.setenv("MENAGERIE_ROOT", str(data / "robots"))
    assert (
        dressed(source, "g1").nmesh > 30
        and physics.scene.__wrapped__("g1_walk_flat").source.xml == source.xml
    )
    monkeypatch.setenv("MENAGERIE_ROOT", str(data))
    assert dressed(source, "g1").nmesh == 0


def test_doctor_finds_gl_and_says_how_to_get_a_missing_engine(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "motrixsim", None)
    status, out, _ = cli("doctor")
    assert (
        status == 0
        and re.search(r"OpenGL +(egl|osmesa)", out)
        and re.search(r"extra motrix +missing.*--extra motrix", out)
    )


def test_the_viewer_works_in_a_browser_and_listens_on_loopback(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    command = [sys.executable, "-m", "surefoot", "demo", "go2", "--port=18080"]
    with (
        subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as viewer,
        sync_playwright() as driver,
    ):
        try:
            address = next(line for line in viewer.stdout if line.startswith("Open")).split()[1]
            assert {
                c.laddr.ip for c in psutil.Process(viewer.pid).net_connections() if c.status == "LISTEN"
            } == {"127.0.0.1"}
            browser = driver.chromium.launch(
                executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
                args=["--enable-unsafe-swiftshader"],
            )
            page = browser.new_page(viewport={"width": 640, "height": 200})
            page.route(
                "**",
                lambda route: route.continue_() if route.request.url.startswith(address) else route.abort(),
            )
            page.set_default_timeout(60_000), expect.set_options(timeout=60_000)
            page.goto(address)
            now, reward = (
                page.locator(f"xpath=//p[.='{label}']/following::input[1]")
                for label in ("Now", "track_lin_vel")
            )
            expect(now).to_have_value(re.compile(r"twist [+-]0.00"))
            expect(reward).to_have_value(re.compile(r"\+\d"))
            page.get_by_role("slider").first.press("End")
            expect(now).to_have_value(re.compile(r"twist \+1.10"))
            page.get_by_role("button", name="Push", exact=True).dispatch_event("click")
            expect(reward).not_to_have_value(reward.input_value())
            page.get_by_role("checkbox", name="Pause").dispatch_event("click")
            page.get_by_role("slider").first.press("Home")
            page.wait_for_timeout(1000)
            expect(now).to_have_value(re.compile(r"twist \+1.10"))  # paused, so no step took it up
            page.get_by_role("button", name="Reset", exact=True).dispatch_event("click")
            expect(now).to_have_value(re.compile(r"twist -1.10"))
        finally:
            viewer.send_signal(signal.SIGINT)
    assert viewer.returncode == 130
