"""Times PPO in a peer and in Surefoot, in turns: `python benchmarks/compare.py unilab|mjlab`.

The peer is installed from PyPI into .peers/NAME. UniLab downloads its meshes when it first runs.
"Equal settings" gives Surefoot the peer's model, solver settings, env count, networks and PPO schedule.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from surefoot.sim import registry

PEERS = Path(__file__).resolve().parents[1] / ".peers"
ITERATIONS = 4  # of the peer; the first is warm-up
SCHEDULE = (
    "algo.hidden=[512,256,128] algo.activation=elu algo.rollout_steps=24 algo.epochs=5 algo.minibatches=4 "
    "algo.muon=false"
)
# Plain mj_step on one model, in each interpreter: the part of a gain that is the engine's version.
ENGINE = """
import mujoco, sys, time
model = mujoco.MjModel.from_xml_path(sys.argv[1]); data = mujoco.MjData(model); began = time.perf_counter()
for _ in range(100):
    mujoco.mj_resetDataKeyframe(model, data, 0); mujoco.mj_step(model, data, 100)
print(10000 / (time.perf_counter() - began))
"""


@dataclass(frozen=True)
class Peer:
    packages: list[str]
    sim: str
    envs: int
    train: str
    tasks: dict[str, tuple[str, str]]  # ours -> the peer's model file and physics
    export: str = ""  # the command that writes that file, where the peer builds its model in code


SETUPS = {
    "unilab": Peer(
        packages=["unilab[mujoco]==1.5.2", "rsl-rl-lib==5.0.1"],
        sim="mujoco",
        envs=1024,
        train="train --algo ppo --task {task} --sim mujoco algo.num_envs={envs} "
        f"algo.max_iterations={ITERATIONS} training.no_play=true",
        tasks={
            "g1_walk_flat": (
                "src/unilab/assets/robots/g1/scene_flat.xml",
                "{timestep:0.00666667,substeps:3,iterations:100,ls_iterations:50}",
            ),
            "go2_joystick_flat": (
                "src/unilab/assets/robots/go2/scene_flat.xml",
                "{timestep:0.01,substeps:2,iterations:100,ls_iterations:50,cone:elliptic,impratio:100}",
            ),
        },
    ),
    "mjlab": Peer(
        packages=["mjlab==1.6.1", "torch<2.15"],  # it needs torch.jit.script
        sim="mjwarp",
        envs=4096,
        train="train Mjlab-Velocity-Flat-Unitree-G1 --env.scene.num-envs {envs} "
        f"--agent.max-iterations {ITERATIONS} --agent.logger tensorboard"
        + " --gpu-ids None"
        * (registry.hardware("mjwarp") == "cpu"),
        tasks={
            "g1_walk_flat": ("export/scene.xml", "{timestep:0.005,substeps:4,iterations:10,ls_iterations:20}")
        },
        export="export-scene Mjlab-Velocity-Flat-Unitree-G1",
    ),
}


def run(*words: object, folder: Path = PEERS) -> str:
    return subprocess.run(
        [*map(str, words)], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def install(name: str) -> Path:
    """The peer's environment, which is also its working folder."""
    home = PEERS / name
    if not (home / "src").exists():
        PEERS.mkdir(exist_ok=True)
        run("uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, home)
        run("uv", "pip", "install", "--quiet", "--python", home, *SETUPS[name].packages)
        (home / "src").mkdir()  # UniLab looks for src/unilab in the working folder
        (home / "src" / name).symlink_to(next(home.glob(f"lib/*/site-packages/{name}")))
    return home


def theirs(home: Path, command: str) -> str:
    program, *words = command.split()
    return run(home / "bin" / program, *words, folder=home)


def ours(*words: str) -> float:
    run(sys.executable, "-m", "surefoot", "bench", "--seconds=6", "--json=bench.json", *words)
    return json.loads((PEERS / "bench.json").read_text())["train_steps_per_s"]


def one_round(name: str, task: str, envs: int | None) -> dict[str, tuple[float, float]]:
    """Our rate and the peer's, by row."""
    peer, home = SETUPS[name], install(name)
    file, physics = peer.tasks[task]
    log = theirs(home, peer.train.format(task=task, envs=envs or peer.envs))
    rate = statistics.median(map(int, re.findall(r"Steps per second:\D*(\d+)", log)[1:]))
    if peer.export:
        theirs(home, peer.export)
    (PEERS / "equal.yaml").unlink(missing_ok=True)
    run(
        sys.executable,
        "-m",
        "surefoot",
        "new-task",
        "--robot",
        home / file,
        "--out=equal.yaml",
        "--effort=50",
    )
    sim, size = f"--sim={peer.sim}", f"algo.num_envs={envs or peer.envs}"
    rows = {
        "defaults": (ours(f"--task={task}", sim, *[size] * bool(envs)), rate),
        "equal settings": (
            ours("--task=equal.yaml", sim, size, f"task.physics={physics}", *SCHEDULE.split()),
            rate,
        ),
    }
    if peer.sim == "mujoco":
        new, old = (float(run(py, "-c", ENGINE, home / file)) for py in (sys.executable, home / "bin/python"))
        rows["plain mj_step"] = new, old
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=SETUPS)
    parser.add_argument("--rounds", type=int, default=3, help="each row is the median of this many")
    parser.add_argument("--envs", type=int, help="for every row, to try the script on a small machine")
    args = parser.parse_args()
    for task in SETUPS[args.peer].tasks:
        rounds = [one_round(args.peer, task, args.envs) for _ in range(args.rounds)]
        for row in rounds[0]:
            pairs = [found[row] for found in rounds]
            own, other = map(statistics.median, zip(*pairs, strict=True))
            ratios = sorted(a / b for a, b in pairs)
            print(
                f"{task}, {row}: Surefoot {own:,.0f} steps/s, {args.peer} {other:,.0f}: "
                f"{own / other:.2f}x (rounds from {ratios[0]:.2f}x to {ratios[-1]:.2f}x)",
                flush=True,
            )


if __name__ == "__main__":
    main()
