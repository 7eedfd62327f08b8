"""From `task.motion` to the tables that tracking terms read."""

from pathlib import Path

import mujoco
import numpy as np

from surefoot.core import files
from surefoot.core.errors import SurefootError, warn
from surefoot.core.selectors import select
from surefoot.scene.motion import archive, spreadsheet, steps
from surefoot.scene.motion.clip import MAX_FRAMES, Clip, Skeleton
from surefoot.scene.spec import SceneSpec

LIMIT_MB = 256
BUILT_IN, REQUIRED = "steps", "???"
TOUCH = 0.03  # metres that a clip may sink into an obstacle without a report


def load(path: Path, skeleton: Skeleton, fps: float | None, fps_flag: str) -> Clip:
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".npz", ".onnx"):
        raise SurefootError(f"{path}: a motion is a .csv, an .npz or a tracking .onnx file")
    data = files.read_bytes(path, LIMIT_MB)
    try:
        if suffix == ".csv":
            qpos, lines = spreadsheet.read_csv(data, skeleton.joints)
            archive.check_values(qpos, skeleton, "row", lines)
            label, stored = "CSV", np.zeros(0)
        else:
            arrays = archive.read_npz(data, LIMIT_MB) if suffix == ".npz" else archive.read_onnx(data)
            qpos, order = archive.to_qpos(arrays, skeleton)
            label, stored = f"{suffix[1:].upper()}, {order}", arrays.get("fps", np.zeros(0))
        rate = float(stored.flat[0]) if stored.size and stored.dtype.kind in "fiu" else fps
        if rate is None:
            raise SurefootError(f"it does not record its frame rate; pass it, as in {fps_flag}30")
        if not 1 <= rate <= 1000 or len(qpos) < 3:
            raise SurefootError(
                f"it has {len(qpos)} frames at {rate:g} fps; it needs 3 or more, at 1 to 1000 fps"
            )
    except SurefootError as error:
        raise SurefootError(f"{path}: {error}") from None
    return Clip(qpos, rate, label, open_ended=suffix == ".csv")


def clips(scene: SceneSpec, skeleton: Skeleton, fps_flag: str = "task.motion_fps=") -> dict[str, Clip]:
    """By name, as recorded: the built-in clip, one file, or every clip in a folder."""
    if scene.motion == REQUIRED:
        raise SurefootError(
            "this task needs a clip: pass task.motion=FILE.npz, or a .csv with task.motion_fps="
        )
    if scene.motion == BUILT_IN:
        sites = [skeleton.model.site(s).name for s in range(skeleton.model.nsite)]
        feet = select(scene.robot.groups.get("feet", []), sites, "site", "robot.groups.feet")
        return {BUILT_IN: steps.generate(skeleton, [sites[foot] for foot in feet])}
    path = Path(str(scene.motion)).expanduser()
    listed = [p for p in sorted(path.glob("[!.]*")) if p.suffix.lower() in (".csv", ".npz")]
    if path.is_dir() and not listed:
        raise SurefootError(f"{path} holds no .npz or .csv clip")
    return {p.name: load(p, skeleton, scene.motion_fps, fps_flag) for p in listed or [path]}


def tables(scene: SceneSpec, model: mujoco.MjModel) -> dict[str, np.ndarray]:
    """All clips end to end at the control rate, cut into bins of about a second for sampling."""
    skeleton, fps = Skeleton(model), 1 / scene.physics.control_dt
    played = {name: clip.resampled(fps) for name, clip in clips(scene, skeleton).items()}
    lengths = np.array([len(clip.qpos) for clip in played.values()])
    if lengths.sum() > MAX_FRAMES:
        raise SurefootError(f"the clips have {lengths.sum():,} frames; the limit is {MAX_FRAMES:,}")
    for name, clip in played.items() if scene.boxes else ():
        for report in penetrations(clip, skeleton, [*scene.boxes]):
            warn(f"{name} {report}")
    arrays, starts = [clip.arrays(skeleton) for clip in played.values()], lengths.cumsum() - lengths
    # No episode starts in a clip's last frame.
    edges = [
        start + np.linspace(0, n - 1, int((n - 1) // fps) + 2).astype(int)
        for start, n in zip(starts, lengths, strict=True)
    ]
    bins = np.concatenate([np.stack([edge[:-1], np.diff(edge)], 1) for edge in edges])
    found = {
        **{key: np.concatenate([each[key] for each in arrays]) for key in arrays[0]},
        "starts": starts,
        "last": np.repeat(starts + lengths - 1, lengths),
        "bins": bins,
        "bin": np.searchsorted(bins[:, 0], np.arange(lengths.sum()), "right") - 1,
    }
    return {f"motion.{key}": value for key, value in found.items()}


def penetrations(clip: Clip, skeleton: Skeleton, obstacles: list[str]) -> list[str]:
    depths = np.zeros((len(obstacles), len(clip.qpos)))
    geoms = [skeleton.model.geom(name).id for name in obstacles]
    for frame, qpos in enumerate(clip.qpos):
        data = skeleton.pose(qpos)
        mujoco.mj_collision(skeleton.model, data)
        for row, geom in enumerate(geoms):
            depths[row, frame] = -data.contact.dist[(data.contact.geom == geom).any(1)].min(initial=0)
    return [
        f"passes through the {name} in frames {frames[0]}-{frames[-1]}, by up to {100 * depth.max():.1f} cm; "
        f"move it with task.boxes.{name}.pos"
        for name, depth in zip(obstacles, depths, strict=True)
        if (frames := np.flatnonzero(depth > TOUCH)).size
    ]
