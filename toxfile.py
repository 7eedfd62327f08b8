"""Gives tox its environments from lanes/, so that a lane is described in one place."""

import tomllib
from pathlib import Path
from typing import Any

from tox.config.loader.memory import MemoryLoader
from tox.plugin import impl

LANES = {path.stem: tomllib.loads(path.read_text()) for path in Path(__file__).parent.glob("lanes/*.toml")}


@impl
def tox_extend_envs() -> list[str]:
    return sorted(LANES)


@impl
def tox_add_env_config(env_conf: Any, state: Any) -> None:
    if lane := LANES.get(env_conf.name):
        groups = {"test", *lane.get("groups", [])}
        env_conf.loaders.insert(0, MemoryLoader(extras=set(lane["extras"]), dependency_groups=groups))
