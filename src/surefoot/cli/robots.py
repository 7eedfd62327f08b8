"""`surefoot new-task`."""

import shlex
from argparse import Namespace

from surefoot.config import build, compose, documents
from surefoot.core import extras, files
from surefoot.core.errors import SurefootError
from surefoot.task.spec import TaskSpec


def new_task(args: Namespace) -> None:
    if args.out.suffix.lower() not in (".yaml", ".yml") or args.out.exists():
        raise SurefootError(
            f"--out {args.out} " + ("already exists" if args.out.exists() else "must end in .yaml")
        )
    anatomy, drafts = (extras.load(f"surefoot.scene.importing.{name}") for name in ("anatomy", "draft"))
    robot = anatomy.examine(args.robot, args.feet, args.effort)
    task = drafts.draft(robot, args.robot, args.out.parent)
    own = {key: value for key, value in task.items() if key != "extends"}
    whole = documents.merge(compose.load_task(task["extends"])[0], own)
    spec = TaskSpec.parse(documents.assign(whole, {"robot.model": str(args.robot)}))
    scene = build.plan(spec.model_copy(update={"symmetric": False})).scene
    try:
        build.plan(spec, scene.source)
        pairs = sum(partner > joint for joint, partner in enumerate((scene.mirror_joints() or [[]])[0]))
        robot.assumed.append(f"symmetry: {pairs} left-right pairs of joints")
    except SurefootError as error:
        task["symmetric"] = False
        robot.assumed.append(f"symmetry: none, since {str(error).partition(';')[0]}")
    robot.assumed.append(f"mass {scene.nominal['mass'].sum():.2f} kg, standing height {spec.robot.height} m")
    files.write_bytes(args.out, drafts.text(task, robot.assumed).encode())
    print("Assumed:", *robot.assumed, sep="\n  ")
    print(f"Train it: uv run train --task {shlex.quote(str(args.out))}")
