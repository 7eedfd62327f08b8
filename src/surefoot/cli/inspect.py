"""`surefoot check` and `replay`."""

from argparse import Namespace

from surefoot.cli import common
from surefoot.config import build, compose, plugins
from surefoot.play import replay as dumps
from surefoot.runs import checkpoint
from surefoot.sim.settings import SimSettings


def check(args: Namespace) -> None:
    plugins.load_terms(args.terms)
    config = compose.compose(common.changes(args)[0])
    plan = build.checked_plan(config)
    sizes, request = plan.observations.sizes, plan.request
    inputs = ", ".join(f"{o['term']} {o['size'] * o['history']}" for o in plan.abi["observations"])
    privileged = "; ".join(f"{term} reads {', '.join(read)}" for term, read in plan.privileged.items())
    common.print_rows(
        [
            (
                "task",
                f"{config.task.name} on {config.sim.name}, {len(plan.nodes)} terms at {1 / plan.dt:g} Hz",
            ),
            ("actions", str(plan.actions.size)),
            ("actor", f"{sizes['actor']}: {inputs}"),
            ("critic", str(sizes["critic"])),
            ("privileged", privileged or "nothing: a robot can measure every actor input"),
            ("sensed", f"{len(request.frames)} frames, {len(request.contacts)} contact forces"),
            ("randomised", ", ".join(request.fields) or "no model field"),
            ("fingerprint", plan.fingerprint),
        ]
    )
    result = {
        "fingerprint": plan.fingerprint,
        "privileged": plan.privileged,
        "sim": config.sim.name,
        "abi": plan.abi,
    }
    common.write_json(args.json, result)


def replay(args: Namespace) -> None:
    header, dump, source = checkpoint.read(args.dump, "dump")
    sim = SimSettings.parse(compose.sim_document(args.sim) if args.sim else header["config"]["sim"])
    steps = dumps.replay(dump, header["config"]["task"], source, sim)
    print(
        f"Env {int(dump['env'])} broke because of {header['culprit']}. Its last steps, again on {sim.name}:"
    )
    rows: list[tuple[str, ...]] = [("step", "largest |qvel|", "largest |target|", "|qvel| after", "")]
    for number, (*largest, breaks) in enumerate(steps, 1 - len(steps)):
        rows.append((str(number), *(f"{value:.4g}" for value in largest), "breaks" if breaks else ""))
    common.print_rows(rows)
