"""Times PPO in a peer and in Surefoot, one after the other: `python benchmarks/compare.py unilab|mjlab`.

The peer is installed from PyPI into .peers/NAME. UniLab downloads its meshes when it first runs.
"Equal settings" gives Surefoot the peer's model file, solver settings, networks and PPO schedule.
"""

import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().parents[1] / ".peers"
ITERATIONS = 4  # of the peer; the first is warm-up
SCHEDULE = (
    "algo.hidden=[512,256,128] algo.activation=elu algo.rollout_steps=24 algo.epochs=5 algo.minibatches=4"
)
UNILAB = (
    "train --algo ppo --task {task} --sim mujoco algo.num_envs={envs} "
    "algo.max_iterations={iterations} training.no_play=true"
)
SETUPS = {
    "unilab": {
        "packages": ["unilab[mujoco]==1.5.2", "rsl-rl-lib==5.0.1"],
        "sim": "mujoco",
        "envs": 1024,
        # Our task -> the peer's command, model and physics.
        "tasks": {
            "g1_walk_flat": (
                UNILAB,
                "assets/robots/g1/scene_flat.xml",
                "{timestep:0.00666667,substeps:3,iterations:100,ls_iterations:50}",
            ),
            "go2_joystick_flat": (
                UNILAB,
                "assets/robots/go2/scene_flat.xml",
                "{timestep:0.01,substeps:2,iterations:100,ls_iterations:50,cone:elliptic,impratio:100}",
            ),
        },
    },
    "mjlab": {
        "packages": ["mjlab==1.6.1"],
        "sim": "mjwarp",
        "envs": 4096,
        "tasks": {
            "g1_walk_flat": (
                "train Mjlab-Velocity-Flat-Unitree-G1 --env.scene.num-envs {envs} "
                "--agent.max-iterations {iterations} --agent.logger tensorboard",
                "asset_zoo/robots/unitree_g1/xmls/g1.xml",
                "{timestep:0.005,substeps:4,iterations:10,ls_iterations:20}",
            ),
        },
    },
}
# Plain mj_step on one model, in each interpreter: the part of a gain that is the engine's version.
ENGINE = """
import mujoco, sys, time
model = mujoco.MjModel.from_xml_path(sys.argv[1]); data = mujoco.MjData(model); began = time.perf_counter()
for _ in range(200):
    mujoco.mj_resetDataKeyframe(model, data, 0); mujoco.mj_step(model, data, 100)
print(mujoco.__version__, round(20000 / (time.perf_counter() - began)))
"""


def run(*words: object, folder: Path = PEERS) -> str:
    return subprocess.run(
        [*map(str, words)], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def install(name: str, packages: list[str]) -> Path:
    """The peer's package folder."""
    home = PEERS / name
    if not home.exists():
        run("uv", "venv", "--python", sys.executable, home)
        run("uv", "pip", "install", "--python", home, *packages)
    package = next(home.glob(f"lib/*/site-packages/{name}"))
    if not (home / "src").exists():  # UniLab looks for src/unilab in the working folder
        (home / "src").mkdir()
        (home / "src" / name).symlink_to(package)
    return package


def ours(*words: object) -> int:
    run(sys.executable, "-m", "surefoot", "bench", "--seconds=6", "--json=bench.json", *words)
    return round(json.loads((PEERS / "bench.json").read_text())["train_steps_per_s"])


def main(name: str) -> None:
    PEERS.mkdir(exist_ok=True)
    setup, home = SETUPS[name], PEERS / name
    package, envs, sim = install(name, setup["packages"]), setup["envs"], f"--sim={setup['sim']}"
    for task, (command, model, physics) in setup["tasks"].items():
        program, *words = command.format(task=task, envs=envs, iterations=ITERATIONS).split()
        log = run(home / "bin" / program, *words, folder=home)
        peer = statistics.median(map(int, re.findall(r"Steps per second: *(\d+)", log)[1:]))
        (PEERS / "equal.yaml").unlink(missing_ok=True)
        run(
            sys.executable,
            "-m",
            "surefoot",
            "new-task",
            "--robot",
            package / model,
            "--out=equal.yaml",
            "--effort=50",
        )
        rates = {
            "defaults": ours(f"--task={task}", sim),
            "equal settings": ours(
                "--task=equal.yaml",
                sim,
                f"algo.num_envs={envs}",
                f"task.physics={physics}",
                *SCHEDULE.split(),
            ),
        }
        for label, rate in rates.items():
            print(
                f"{task}, {label}: Surefoot {rate:,} steps/s, {name} {peer:,.0f}: {rate / peer:.1f}x",
                flush=True,
            )
        if setup["sim"] == "mujoco":
            engines = [
                run(python, "-c", ENGINE, package / model).strip()
                for python in (sys.executable, home / "bin/python")
            ]
            print(f"{task}, MuJoCo version and mj_step/s: ours {engines[0]}, theirs {engines[1]}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
