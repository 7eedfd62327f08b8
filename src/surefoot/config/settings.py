"""The settings of a run. Their values are in `conf/`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from surefoot.core.schema import Settings
from surefoot.sim.settings import SimSettings
from surefoot.task.spec import TaskSpec

Share = Annotated[float, Field(ge=0, le=1)]


class AlgoSettings(Settings):
    num_envs: Annotated[int, Field(ge=1, le=1_000_000)]  # per rank
    max_iterations: PositiveInt
    rollout_steps: PositiveInt  # control steps of every env per iteration
    gamma: Share
    learning_rate: PositiveFloat
    device: Literal["auto", "cpu", "cuda"] = "auto"  # the learner's
    # Collect with weights one iteration old, beside the update. auto: if their devices differ.
    overlap: bool | Literal["auto"] = "auto"
    bf16: bool | Literal["auto"] = "auto"


class PpoSettings(AlgoSettings):
    name: Literal["ppo"]
    epochs: PositiveInt
    minibatches: PositiveInt
    lam: Share
    clip: PositiveFloat
    entropy: NonNegativeFloat
    initial_std: PositiveFloat
    target_kl: PositiveFloat
    max_grad_norm: PositiveFloat
    activation: Literal["silu", "elu", "relu"]
    hidden: Annotated[list[PositiveInt], Field(min_length=1)]
    muon: bool = False  # the critic's hidden layers take orthogonalised steps, not Adam's
    # Between these iterations the KL target falls to a tenth and the entropy bonus to nothing.
    anneal: tuple[PositiveInt, PositiveInt] | None = None

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.num_envs * self.rollout_steps < 2 * self.minibatches:
            raise ValueError("num_envs x rollout_steps must be at least twice the minibatches")
        if self.anneal and self.anneal[0] >= self.anneal[1]:
            raise ValueError("anneal must be [first iteration, a later one]")
        return self


class FlashSacSettings(AlgoSettings):
    name: Literal["flashsac"]
    updates_per_step: PositiveFloat
    batch_size: Annotated[int, Field(ge=2)]
    replay_size: PositiveInt  # transitions
    warmup_steps: PositiveInt  # control steps of every env, with uniform actions
    n_step: PositiveInt
    tau: Share
    actor_width: PositiveInt
    critic_width: PositiveInt
    blocks: PositiveInt
    action_range: PositiveFloat
    initial_temperature: PositiveFloat
    target_std: PositiveFloat
    decay_updates: PositiveInt  # over which the learning rate halves, along a cosine
    save_replay: bool = False


ALGORITHMS: dict[str, type[AlgoSettings]] = {"ppo": PpoSettings, "flashsac": FlashSacSettings}


class RunSettings(Settings):
    dir: str | None = None  # default: a new folder under runs/
    max_minutes: PositiveFloat | None = None
    save_seconds: NonNegativeFloat = 60.0
    keep: PositiveInt = 3  # checkpoints
    wandb: str | None = None  # a project name turns the W&B sink on
    mps: bool = False  # require CUDA MPS


class EnvSettings(Settings):
    """All that an env depends on, besides its size."""

    seed: Annotated[int, Field(ge=0, lt=2**62)] = 0
    task: TaskSpec
    sim: SimSettings


class Config(EnvSettings):
    debug: bool = False
    algo: PpoSettings | FlashSacSettings
    run: RunSettings = RunSettings()

    @field_validator("algo", mode="before")
    @classmethod
    def _by_name(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("name") in ALGORITHMS:
            return ALGORITHMS[data["name"]].parse(data, "algo")
        return data
