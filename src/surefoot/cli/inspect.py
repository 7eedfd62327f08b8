"""`surefoot check` and `replay`."""

from argparse import Namespace

import torch

from surefoot.cli import common
from surefoot.config import build, compose, plugins
from surefoot.core import extras
from surefoot.runs import checkpoint
from surefoot.scene.spec import RobotSpec
from surefoot.sim import registry
from surefoot.sim.protocol import Request, SetField
from surefoot.sim.settings import SimSettings
from surefoot.task.guard import broken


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
    """Run each of a dump's steps again, from the state that it began in."""
    header, dump, source = checkpoint.read(args.dump, "dump")
    task, fields = header["config"]["task"], checkpoint.section(dump, "field.")
    sim = SimSettings.parse(compose.sim_document(args.sim) if args.sim else header["config"]["sim"])
    scene = extras.load("surefoot.scene.model").describe(source, RobotSpec.parse(task["robot"]))
    request = Request(scene, task["physics"]["substeps"], fields=tuple(fields), forces="force" in dump)
    backend = registry.backend(sim.name)(request, 1, sim, torch.device("cpu"))
    for name, values in fields.items():
        backend.apply(SetField(name, values[None]))
    print(
        f"Env {int(dump['env'])} broke because of {header['culprit']}. Its last steps, again on {sim.name}:"
    )
    rows: list[tuple[str, ...]] = [("step", "largest |qvel|", "largest |target|", "|qvel| after", "")]
    for step in range(-len(dump["qpos"]), 0):
        for name in dump.keys() & {"qpos", "qvel", "ctrl", "force"}:
            getattr(backend, name).copy_(dump[name][step])
        backend.step()
        figures = (
            f"{values.abs().max():.4g}" for values in (dump["qvel"][step], dump["ctrl"][step], backend.qvel)
        )
        rows.append((str(step + 1), *figures, "breaks" if broken(backend.qpos, backend.qvel) else ""))
    common.print_rows(rows)
