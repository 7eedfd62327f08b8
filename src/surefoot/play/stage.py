"""A scene drawn in the browser, through viser."""

from typing import Any

import mujoco
import numpy as np
import trimesh
import viser

from surefoot.core.errors import SurefootError
from surefoot.play.render import GHOST
from surefoot.play.snapshot import Snapshot
from surefoot.scene import looks
from surefoot.scene.description import Source


class Stage:
    """The world moves under the robot, so the camera follows without being touched."""

    def __init__(self, source: Source, robot_model: str, port: int) -> None:
        if not 0 < port < 65536:
            raise SurefootError(f"--port must be from 1 to 65535, not {port}")
        self._model = looks.dressed(source, robot_model)
        self._data = mujoco.MjData(self._model)
        self.server = viser.ViserServer(host="127.0.0.1", port=port, label="Surefoot", verbose=False)
        self.server.gui.configure_theme(show_share_button=False, show_logo=False)
        self.server.initial_camera.position, self.server.initial_camera.look_at = (1.6, -1.8, 0.6), (0, 0, 0)
        self._world = self.server.scene.add_frame("/world", show_axes=False)
        if "terrain.height" in source.tables:
            self._add_terrain(source.tables["terrain.height"], float(source.tables["terrain.cell"]))
        else:
            self.server.scene.add_grid("/world/ground", width=200, height=200, cell_size=0.5, section_size=2)
        self._figures = {"robot": self._add_figure("robot", 0)}
        if "motion.last" in source.tables:
            self._figures["ghost"] = self._add_figure("ghost", 1)
        self._caption = self.server.gui.add_text("Now", "", disabled=True)
        print(f"Open http://127.0.0.1:{self.server.get_port()} (Ctrl-C ends it)", flush=True)

    def show(self, snapshot: Snapshot) -> None:
        with self.server.atomic():
            for name, qpos in (("ghost", snapshot.ghost), ("robot", snapshot.qpos)):
                if qpos is not None:
                    self._data.qpos = qpos
                    mujoco.mj_kinematics(self._model, self._data)
                    for body, frame in self._figures[name].items():
                        frame.position, frame.wxyz = (
                            self._data.xpos[body].copy(),
                            self._data.xquat[body].copy(),
                        )
            target = -self._data.xpos[1]
            self._world.position = (target[0], target[1], 0.95 * self._world.position[2] + 0.05 * target[2])
            self._caption.value = snapshot.caption

    def _add_figure(self, name: str, first_body: int) -> dict[int, Any]:
        model, scene, frames = self._model, self.server.scene, {}
        for geom in np.flatnonzero(
            (model.geom_group == looks.SHOWN) & (model.geom_bodyid >= first_body)
        ).tolist():
            body, shape = int(model.geom_bodyid[geom]), _shape(model, geom)
            if shape is None:
                continue
            if body not in frames:
                frames[body] = scene.add_frame(f"/world/{name}/{body}", show_axes=False)
            *colour, opacity = GHOST if name == "ghost" else model.geom_rgba[geom]
            scene.add_mesh_simple(
                f"/world/{name}/{body}/{geom}",
                shape.vertices,
                shape.faces,
                color=np.multiply(colour, 255).astype(np.uint8),
                opacity=float(opacity) if opacity < 1 else None,
                flat_shading=len(shape.faces) < 50,
                position=model.geom_pos[geom],
                wxyz=model.geom_quat[geom],
            )
        return frames

    def _add_terrain(self, height: np.ndarray, cell: float) -> None:
        rows, columns = height.shape
        x, y = np.meshgrid(*((np.arange(n) - (n - 1) / 2) * cell for n in (columns, rows)))
        corner = np.arange(height.size).reshape(height.shape)[:-1, :-1].reshape(-1, 1, 1)
        faces = (corner + np.array([[0, 1, columns + 1], [0, columns + 1, columns]])).reshape(-1, 3)
        vertices = np.stack([x, y, height], -1).reshape(-1, 3)
        self.server.scene.add_mesh_simple(
            "/world/ground", vertices, faces, color=(150, 165, 180), flat_shading=True
        )


def _shape(model: mujoco.MjModel, geom: int) -> Any:
    size, make = model.geom_size[geom], trimesh.creation
    shapes = {
        "SPHERE": lambda: make.icosphere(2, size[0]),
        "ELLIPSOID": lambda: make.icosphere(2).apply_scale(size),
        "CAPSULE": lambda: make.capsule(2 * size[1], size[0], count=[12, 12]),
        "CYLINDER": lambda: make.cylinder(size[0], 2 * size[1]),
        "BOX": lambda: make.box(2 * size),
        "MESH": lambda: trimesh.Trimesh(*looks.mesh(model, geom), process=False),
    }
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_")
    return shapes[kind]() if kind in shapes else None
