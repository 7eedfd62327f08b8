"""What a task file holds. The same classes build a task in Python."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from surefoot.core.errors import unknown
from surefoot.core.schema import Settings
from surefoot.scene.spec import SceneSpec


def _ascending(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"give [low, high], not {list(span)}")
    return span


Span = Annotated[tuple[float, float], AfterValidator(_ascending)]
Seconds = Annotated[tuple[NonNegativeFloat, NonNegativeFloat], AfterValidator(_ascending)]
Steps = Annotated[tuple[NonNegativeInt, NonNegativeInt], AfterValidator(_ascending)]


class Entry(Settings):
    """One use of a term. Keys that are not listed here are the term's own parameters."""

    model_config: ClassVar[ConfigDict] = ConfigDict(extra="allow")

    term: str | None = None  # the entry's own name, unless given


class Action(Entry):
    scale: float | dict[str, float] = 1.0
    clip: Span | None = None  # of the policy's output, before scaling
    delay: Seconds = (0.0, 0.0)  # drawn per episode, in whole substeps


class Observation(Entry):
    """Applied in this order: noise and bias, clip, scale, delay, history."""

    noise: NonNegativeFloat = 0.0
    bias: NonNegativeFloat = 0.0  # drawn per episode
    clip: Span | None = None
    scale: float = 1.0
    delay: Steps = (0, 0)  # drawn per episode, in control steps
    history: Annotated[int, Field(ge=1, le=100)] = 1


class Reward(Entry):
    weight: float


class Event(Entry):
    when: Literal["startup", "reset", "interval"]
    every: Seconds | None = None


class Observations(Settings):
    actor: dict[str, Observation]
    critic: dict[str, Entry] = {}  # besides the actor's terms, which the critic gets clean


class Trial(Settings):
    """One evaluation protocol."""

    seconds: PositiveFloat | None = None  # one whole episode, unless given
    set: dict[str, Any] = {}  # dotted keys of the task, changed for this trial
    metrics: dict[str, Entry]


class Limit(Settings):
    min: float = -1e30
    max: float = 1e30


class Gate(Settings):
    trials: dict[str, Trial]
    limits: Annotated[dict[str, Limit], Field(min_length=1)]

    @model_validator(mode="after")
    def _limits_are_measured(self) -> Self:
        names = [name for trial in self.trials.values() for name in trial.metrics]
        for name in self.limits.keys() - names:
            raise ValueError(str(unknown("measure in limits", name, names)))
        return self


class TaskSpec(SceneSpec):
    name: str = "task"
    about: str = ""
    episode_seconds: PositiveFloat = 20.0
    symmetric: bool = False  # whether the left-right mirror image of a good policy is as good
    actions: dict[str, Action]
    commands: dict[str, Entry] = {}
    observations: Observations
    rewards: dict[str, Reward] = {}
    terminations: dict[str, Entry] = {}
    events: dict[str, Event] = {}
    curricula: dict[str, Entry] = {}
    metrics: dict[str, Entry] = {}
    gate: Gate | None = None
    play: dict[str, Any] = {}  # dotted keys of the task, changed for the viewer
