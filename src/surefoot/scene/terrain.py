"""Rough ground as one height field: a tile per level along x, and per kind along y."""

import numpy as np

from surefoot.scene.spec import TerrainSpec

BORDER, PLATFORM = 2.0, 0.6  # metres of flat ground around the map, and around each tile's centre
BUMP, TREAD = 0.25, 0.3  # metres between the points of the noise; the depth of a stair


def tables(spec: TerrainSpec) -> dict[str, np.ndarray]:
    """Heights on a (y, x) grid centred on the origin, and the centre of each (level, kind)."""
    size = 2 * round(spec.tile / spec.cell / 2)
    axis = (np.arange(size) - size // 2) * spec.cell
    # Distance from the tile's edge, up to the platform: every tile meets its neighbours at 0.
    inward = np.minimum(
        size // 2 * spec.cell - np.maximum(abs(axis), abs(axis)[:, None]), spec.tile / 2 - PLATFORM
    )
    random = np.random.default_rng(spec.seed)

    def tile(kind: str, difficulty: float) -> np.ndarray:
        if kind == "noise":
            coarse = (np.arange(size) * spec.cell / BUMP).astype(int)
            bumps = random.uniform(0, spec.noise * difficulty, (coarse[-1] + 1,) * 2)[coarse][:, coarse]
            return np.where((inward > 0) & (inward < inward.max()), bumps, 0)
        shape, _, direction = kind.partition("_")
        rise = {
            "flat": 0 * inward,
            "slope": spec.slope * inward,
            "stairs": spec.step * np.ceil(inward / TREAD - 1e-6),
        }
        # Robots start at the centre, so going up means that the centre is low.
        return rise[shape] * difficulty * (-1 if direction == "up" else 1)

    levels = np.arange(1, spec.levels + 1) / spec.levels
    border = round(BORDER / spec.cell)
    height = np.pad(
        np.block([[tile(kind, level) for level in levels] for kind in spec.kinds]), (border, border + 1)
    )
    columns, rows = np.meshgrid(
        *(border + size // 2 + size * np.arange(n) for n in (spec.levels, len(spec.kinds))), indexing="ij"
    )
    middle = (np.array(height.shape) - 1) / 2
    origins = np.stack(
        [(columns - middle[1]) * spec.cell, (rows - middle[0]) * spec.cell, height[rows, columns]], -1
    )
    found = {
        "height": height.astype(np.float32),
        "origins": origins,
        "cell": np.array(spec.cell),
        "tile": np.array(spec.tile),
    }
    return {f"terrain.{key}": value for key, value in found.items()}
