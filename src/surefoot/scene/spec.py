"""What a task file says about the robot, its surroundings and the physics."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from surefoot.core.schema import Settings
from surefoot.core.selectors import Selector, select

Kind = Literal["flat", "noise", "slope_up", "slope_down", "stairs_up", "stairs_down"]


class Motor(Settings):
    """A motor on each selected joint: a position servo, a velocity servo or a torque source."""

    joints: Selector
    control: Literal["position", "velocity", "torque"] = "position"
    stiffness: NonNegativeFloat = 0.0
    damping: NonNegativeFloat = 0.0
    effort: PositiveFloat
    armature: NonNegativeFloat = 0.0
    friction: NonNegativeFloat = 0.0
    speed: PositiveFloat = 1000.0  # rated speed: reported by `eval`, not enforced

    @model_validator(mode="after")
    def _needs_its_gain(self) -> Self:
        gain = {"position": "stiffness", "velocity": "damping"}.get(self.control)
        if gain and not getattr(self, gain):
            raise ValueError(f"a {self.control} motor needs a {gain} above zero")
        return self


class Site(Settings):
    body: str
    pos: tuple[float, float, float] = (0, 0, 0)


class RobotSpec(Settings):
    model: str  # a built-in robot, or an MJCF or URDF file
    height: float | None = None  # of the root in the default pose; without it, the base is fixed
    sites: dict[str, Site] = {}
    pose: dict[str, float] = {}
    motors: dict[str, Motor]
    groups: dict[str, Selector] = {}
    sdk_joints: list[str] = []  # the order of the maker's controller, for export

    def motor_per_joint(self, joints: list[str]) -> dict[str, Motor]:
        """Motors by joint name, in model order; a later motor entry wins."""
        chosen = {
            index: motor
            for label, motor in self.motors.items()
            for index in select(motor.joints, joints, "joint", f"task.robot.motors.{label}.joints")
        }
        return {joints[index]: chosen[index] for index in sorted(chosen)}


class Box(Settings):
    """A fixed obstacle or, with a mass, a free body."""

    pos: tuple[float, float, float]
    half: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    yaw: float = 0.0
    mass: PositiveFloat | None = None


class TerrainSpec(Settings):
    """`slope`, `step` and `noise` are those of the hardest level."""

    kinds: Annotated[list[Kind], Field(min_length=1)] = list(get_args(Kind))[1:]
    levels: PositiveInt = 10
    tile: Annotated[float, Field(ge=2)] = 6.0
    cell: PositiveFloat = 0.1
    slope: NonNegativeFloat = 0.4
    step: NonNegativeFloat = 0.1
    noise: NonNegativeFloat = 0.08
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not 4 <= (self.tile / self.cell) ** 2 <= 2e7 / (self.levels * len(self.kinds)):
            raise ValueError("a tile needs at least 4 cells, and the map at most 20 million")
        return self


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
    terrain: TerrainSpec | None = None
    motion: str | None = None  # a clip, a folder of clips, or `steps`, the built-in one
    motion_fps: PositiveFloat | None = None  # for clips that do not record it
