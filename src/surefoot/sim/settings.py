"""Engine settings. None of them changes what a task means."""

from pydantic import NonNegativeInt, PositiveInt

from surefoot.core.schema import Settings


class SimSettings(Settings):
    name: str
    threads: NonNegativeInt = 0  # CPU engines; 0 is every core
    contacts: PositiveInt = 32  # mjwarp: first size per env, grown on overflow
    constraints: PositiveInt = 128
    deterministic: bool = False  # mjwarp on CUDA: bitwise repeatable, and slower
