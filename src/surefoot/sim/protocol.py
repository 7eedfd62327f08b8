"""What a plan asks of an engine, and what an engine gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

import torch
from torch import Tensor

from surefoot.core.errors import SurefootError
from surefoot.scene.description import Scene
from surefoot.sim.settings import SimSettings

FRAME_SIZE = 13  # position, wxyz quaternion, linear and angular velocity, all in the world


class Effect(Enum):
    IN_PLACE = "in place"
    DERIVED = "in place, then derived constants are computed again"
    REALLOCATES = "arrays are replaced, so graphs are captured again"
    STRUCTURAL = "the back end must be built again"


# The model fields that may differ between envs. Inertia scales with mass.
FIELDS = {
    "friction": Effect.IN_PLACE,
    "joint_friction": Effect.IN_PLACE,
    "stiffness": Effect.IN_PLACE,
    "damping": Effect.IN_PLACE,
    "effort_limit": Effect.IN_PLACE,
    "gravity": Effect.IN_PLACE,
    "mass": Effect.DERIVED,
    "com": Effect.DERIVED,
    "armature": Effect.DERIVED,
}


@dataclass(frozen=True)
class SetField:
    name: str
    values: Tensor  # (envs, *nominal shape)


@dataclass(frozen=True)
class Resize:
    contacts: int
    constraints: int


Mutation = SetField | Resize


class StaleGraphError(SurefootError):
    """A captured graph refers to an array that the engine no longer uses."""


@dataclass(frozen=True)
class Request:
    """Only what some term reads is sensed, and only what some event writes is kept per env."""

    scene: Scene
    substeps: int
    frames: tuple[int, ...] = ()
    contacts: tuple[int, ...] = ()  # bodies whose net contact force is read
    fields: tuple[str, ...] = ()
    reset_fields: tuple[str, ...] = ()  # those of `fields` that change at resets
    forces: bool = False


class Backend(ABC):
    """A batch of simulations behind float32 tensors that keep their addresses.

    `qpos` and `qvel` follow MuJoCo's conventions on every engine and may be written between steps.
    """

    unsupported: ClassVar[frozenset[str]] = frozenset()  # fields that cannot differ between envs
    traced = False  # whether the task's code runs without host branches

    def __init__(self, request: Request, num_envs: int, settings: SimSettings, device: torch.device) -> None:
        self.request, self.num_envs, self.settings, self.device = request, num_envs, settings, device
        scene = request.scene

        def per_env(value: object) -> Tensor:
            row = torch.tensor(value, dtype=torch.float32, device=device)
            return row.expand(num_envs, *row.shape).clone()

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(num_envs, *shape, device=device)

        self.qpos, self.qvel = per_env(scene.qpos), zeros(scene.nv)
        self.ctrl = zeros(request.substeps, len(scene.joints))
        self.frames = zeros(len(request.frames), FRAME_SIZE)
        self.contact_force = zeros(len(request.contacts), 3)  # world frame, last substep
        self.force = zeros(len(scene.bodies) if request.forces else 0, 3)  # at centres of mass
        self.fields = {name: per_env(scene.nominal[name]) for name in request.fields}
        self.overflow = torch.zeros((), dtype=torch.bool, device=device)  # set until `grow`

    @abstractmethod
    def step(self) -> None:
        """Run the substeps, then bring `frames` up to the new `qpos`. A failed env gets NaN."""

    @abstractmethod
    def restart(self, mask: Tensor) -> None:
        """These envs begin an episode: forget their past and take their reset fields."""

    @abstractmethod
    def refresh(self, moved: Tensor) -> None:
        """Bring `frames` up to date for envs whose `qpos` or `qvel` was written."""

    @abstractmethod
    def upload(self, names: tuple[str, ...]) -> None:
        """Hand these `fields` of every env to the engine."""

    def hidden_state(self) -> dict[str, Tensor]:
        """Live views of whatever else decides the next step, for checkpoints."""
        return {}

    def poll(self) -> None:  # noqa: B027
        """Update `overflow`, with tensor code only."""

    def grow(self) -> None:
        """Make room after an overflow."""
        self.apply(Resize(2 * self.settings.contacts, 2 * self.settings.constraints))

    def effect(self, mutation: Mutation) -> Effect:
        if isinstance(mutation, Resize):
            return Effect.REALLOCATES
        return FIELDS[mutation.name] if mutation.name in self.fields else Effect.STRUCTURAL

    def apply(self, mutation: Mutation) -> None:
        if isinstance(mutation, Resize):
            self._resize(mutation)
        elif self.effect(mutation) is Effect.STRUCTURAL:
            raise SurefootError(
                f"{mutation.name} is shared by all envs, because no event of the task writes it"
            )
        else:
            self.fields[mutation.name].copy_(mutation.values)
            self.upload((mutation.name,))

    def _resize(self, sizes: Resize) -> None:  # noqa: B027
        """Engines that size their buffers by themselves have nothing to do."""
