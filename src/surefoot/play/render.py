"""The rendering process: `JOB.npz OUT.mp4`, or no arguments to try GL. It prints a line per frame.

It never imports torch, whose Triton crashes a process that has loaded Mesa.
"""

import os
import sys
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import numpy as np

from surefoot.core import extras
from surefoot.core.errors import SurefootError, first_line
from surefoot.scene.description import Source

WIDTH, HEIGHT = 640, 480
GHOST = (0.2, 0.85, 0.45, 0.35)
NO_GL = 3  # the exit status when no GL context can be made


def main(arguments: list[str]) -> None:
    if not all(map(find_spec, ("mujoco", "OpenGL", "PIL", "imageio_ffmpeg"))):
        raise SurefootError(f"videos need the 'render' extra: run {extras.install_hint('render')}")
    try:
        mujoco = extras.load("mujoco")
        mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), 8, 8).close()
    except Exception:  # each GL library fails in its own way
        os._exit(NO_GL)
    if arguments:
        with np.load(arguments[0]) as job:
            _film(mujoco, dict(job), arguments[1])


def _film(mujoco: Any, job: dict[str, np.ndarray], video: str) -> None:
    looks = extras.load("surefoot.scene.looks")
    model = looks.dressed(Source(str(job["xml"]), job), str(job["robot"]))
    quality = model.vis.quality  # modest, since a server usually renders in software
    quality.shadowsize, quality.offsamples, quality.numslices, quality.numstacks, quality.numquads = (
        1024,
        0,
        16,
        6,
        1,
    )
    data, camera, options = mujoco.MjData(model), mujoco.MjvCamera(), mujoco.MjvOption()
    options.geomgroup, options.sitegroup = np.arange(6) == looks.SHOWN, 0
    size = _pose(mujoco, model, data, model.key_qpos[0]).xpos[:, 2].max()
    camera.distance, camera.elevation, camera.azimuth = 0.9 + 1.9 * size, -14, 150
    writer = extras.load("imageio_ffmpeg").write_frames(
        video, (WIDTH, HEIGHT), fps=float(job["fps"]), output_params=["-preset", "veryfast"], quality=6
    )
    writer.send(None)
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer, closing(writer):
        for frame, qpos in enumerate(job["qpos"]):
            centre = _pose(mujoco, model, data, qpos).subtree_com[1]
            near = frame and np.linalg.norm(centre - camera.lookat) < 1  # a reset is a cut, not a pan
            camera.lookat += (0.25 if near else 1) * (centre - camera.lookat)
            renderer.update_scene(data, camera, options)
            if len(job["ghost"]):
                scene, first = renderer.scene, renderer.scene.ngeom
                ghost = _pose(mujoco, model, data, job["ghost"][frame])
                mujoco.mjv_addGeoms(
                    model, ghost, options, mujoco.MjvPerturb(), mujoco.mjtCatBit.mjCAT_DYNAMIC, scene
                )
                for geom in scene.geoms[first : scene.ngeom]:
                    geom.rgba, geom.transparent, geom.category = GHOST, 1, mujoco.mjtCatBit.mjCAT_DECOR
            writer.send(
                _annotate(renderer.render(), str(job["captions"][frame]), (frame + 1) / len(job["qpos"]))
            )
            print(frame, flush=True)


def _pose(mujoco: Any, model: Any, data: Any, qpos: np.ndarray) -> Any:
    data.qpos = qpos
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
        stage(model, data)
    return data


def _annotate(pixels: np.ndarray, caption: str, progress: float) -> bytes:
    image = extras.load("PIL.Image").fromarray(pixels)
    draw = extras.load("PIL.ImageDraw").Draw(image)
    draw.text((12, 10), caption, fill="white", font_size=18, stroke_width=2, stroke_fill=(30, 40, 60))
    draw.rectangle((0, HEIGHT - 5, WIDTH * progress, HEIGHT), fill=(255, 170, 40))
    return bytes(image.tobytes())


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Exception as error:
        sys.exit(first_line(error))
