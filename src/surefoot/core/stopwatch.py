"""Time per phase, by the clock of the device that does the work."""

import time
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Protocol

import torch


class Clock(Protocol):
    def mark(self) -> Any: ...

    def seconds(self, start: Any, end: Any) -> float: ...


class HostClock:
    def __init__(self, now: Callable[[], float] = time.perf_counter) -> None:
        self.mark = now

    def seconds(self, start: float, end: float) -> float:
        return end - start


class CudaClock:
    """Events queued behind the work, so that marking never waits for it."""

    def mark(self) -> torch.cuda.Event:
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def seconds(self, start: torch.cuda.Event, end: torch.cuda.Event) -> float:
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000


class Stopwatch:
    """Each lap books the time since the last one, so the phases sum to the total."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._laps: list[tuple[str, Any]] = []

    @classmethod
    def on(cls, device: torch.device) -> "Stopwatch":
        return cls(CudaClock() if device.type == "cuda" else HostClock())

    def start(self) -> None:
        self._laps = [("", self._clock.mark())]

    def lap(self, phase: str) -> None:
        """Does nothing unless started."""
        if self._laps:
            self._laps.append((phase, self._clock.mark()))

    def stop(self) -> dict[str, float]:
        seconds: dict[str, float] = defaultdict(float)
        for (_, start), (phase, end) in pairwise(self._laps):
            seconds[phase] += self._clock.seconds(start, end)
        self._laps = []
        return dict(seconds)
