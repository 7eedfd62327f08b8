"""What a task file says about the robot, its surroundings and the physics."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from surefoot.core.schema import Settings
from surefoot.core.selectors import Selector


class Motor(Settings):
    """A position servo on each selected joint."""

    joints: Selector
    stiffness: PositiveFloat
    damping: NonNegativeFloat
    effort: PositiveFloat
    armature: NonNegativeFloat = 0.0
    friction: NonNegativeFloat = 0.0
    speed: PositiveFloat = 1000.0  # rated speed: reported by `eval`, not enforced


class RobotSpec(Settings):
    model: str
    height: float
    pose: dict[str, float] = {}
    motors: dict[str, Motor]
    groups: dict[str, Selector] = {}
    sdk_joints: list[str] = []  # the order of the maker's controller, for export


class Box(Settings):
    """A fixed obstacle."""

    pos: tuple[float, float, float]
    half: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    yaw: float = 0.0


class PhysicsSpec(Settings):
    timestep: PositiveFloat = 0.005
    substeps: PositiveInt = 4
    iterations: PositiveInt = 10
    ls_iterations: PositiveInt = 20
    cone: Literal["pyramidal", "elliptic"] = "pyramidal"
    impratio: PositiveFloat = 1.0

    @property
    def control_dt(self) -> float:
        return self.timestep * self.substeps


class SceneSpec(Settings):
    robot: RobotSpec
    physics: PhysicsSpec = PhysicsSpec()
    boxes: dict[str, Box] = {}
