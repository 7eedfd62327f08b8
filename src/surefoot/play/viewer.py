"""The interactive viewer: a policy or a clip in real time, with controls."""

import itertools
import math
import queue
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from surefoot.play import snapshot
from surefoot.play.snapshot import Snapshot
from surefoot.play.stage import Stage
from surefoot.play.subject import Subject
from surefoot.scene.description import Source
from surefoot.task.env import Env
from surefoot.task.spec import TaskSpec

PUSH = 1.0  # m/s, in a random direction
REWARDS_EVERY = 15  # steps


def watch_policy(subject: Subject, port: int) -> None:
    env, act = subject.start(subject.task.play, 1)
    stage = Stage(subject.source, subject.task.robot.model, port)
    gui = stage.server.gui
    # Buttons fire on viser's threads; the env is touched only by this one.
    requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
    paused = gui.add_checkbox("Pause", False)
    gui.add_button("Reset").on_click(lambda _: requests.put(env.reset))
    gui.add_button("Push").on_click(lambda _: requests.put(lambda: _push(env)))
    sliders = _command_sliders(env, gui)
    with gui.add_folder("Rewards per second"):
        rewards = {name: gui.add_text(name, "", disabled=True) for name in env.plan.spec.rewards}
    env.reset()
    for tick in _ticks(env.plan.dt):
        while not requests.empty():
            requests.get()()
        for name, slider in sliders.items():
            env.buffers[name].fill_(slider.value)
        if not paused.value:
            env.action.copy_(act(env))
            env.advance()
            if tick % REWARDS_EVERY == 0:
                means = env.statistics()
                for name, text in rewards.items():
                    text.value = f"{means.get(f'rewards/{name}', math.nan):+.3f}"
        stage.show(snapshot.take(env))


def watch_clip(task: TaskSpec, source: Source, qpos: np.ndarray, port: int) -> None:
    stage = Stage(source, task.robot.model, port)
    paused = stage.server.gui.add_checkbox("Pause", False)
    frame = stage.server.gui.add_slider("Frame", 0, len(qpos) - 1, 1, 0)
    for _ in _ticks(task.physics.control_dt):
        if not paused.value:
            frame.value = (int(frame.value) + 1) % len(qpos)
        stage.show(Snapshot(qpos[int(frame.value)], caption=snapshot.clip_caption(int(frame.value))))


def _command_sliders(env: Env, gui: Any) -> dict[str, Any]:
    """One for each range that a command draws from; the slider narrows it to a single value."""
    sliders = {}
    for node in env.plan.section("commands"):
        for name, span in node.settings.items():
            if isinstance(span, tuple) and len(span) == 2 and name != "every" and span[0] < span[1]:
                start = 0.0 if span[0] <= 0 <= span[1] else sum(span) / 2
                sliders[f"{node.path}.{name}"] = gui.add_slider(name, *span, 0.01, start)
    return sliders


def _push(env: Env) -> None:
    angle = random.uniform(0, 2 * math.pi)
    for _, address in itertools.islice(env.plan.scene.free_bodies.values(), 1):
        env.buffers["qvel"][0, address] += PUSH * math.cos(angle)
        env.buffers["qvel"][0, address + 1] += PUSH * math.sin(angle)


def _ticks(period: float) -> Iterator[int]:
    for tick in itertools.count():
        due = time.monotonic() + period
        yield tick
        time.sleep(max(0, due - time.monotonic()))
