"""What a task file says about the robot, its surroundings and the physics."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from surefoot.core.schema import Settings
from surefoot.core.selectors import Selector, select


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


class RobotSpec(Settings):
    model: str
    height: float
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
