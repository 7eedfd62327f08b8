"""`surefoot eval`, `export` and `demo`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from surefoot.cli import common
from surefoot.config import plugins
from surefoot.core import extras
from surefoot.core.errors import SurefootError, warn
from surefoot.play import evaluate as evaluation
from surefoot.play import subject as subjects
from surefoot.play.subject import Subject
from surefoot.runs.checkpoint import Checkpoint
from surefoot.runs.folder import find_checkpoint

DEMOS = Path(subjects.__file__).parent / "demos"


def evaluate(args: Namespace) -> None:
    (changes,), terms = common.changes(args), plugins.load_terms(args.terms)
    if args.policy:
        return _show(subjects.from_file(args.policy, changes), args, Path(args.policy.stem + ".mp4"))
    path = find_checkpoint(args.run)
    saved = Checkpoint.load(path)
    plugins.compare_terms(saved.terms, terms)
    folder = path.parents[1] if path.parent.name == "checkpoints" else Path()
    return _show(subjects.from_run(saved, changes), args, folder / f"{path.stem}.mp4")


def demo(args: Namespace) -> None:
    subject = subjects.from_run(Checkpoint.load(DEMOS / f"{args.robot}.safetensors"), common.changes(args)[0])
    args.json, args.num_envs = None, evaluation.GATE_ENVS
    _show(subject, args, Path(f"{args.robot}_demo.mp4"), "interactive")


def export(args: Namespace) -> None:
    plugins.load_terms(args.terms)
    path = find_checkpoint(args.run)
    saved = Checkpoint.load(path)
    plan = subjects.from_run(saved, {}).plain
    for term, quantities in plan.privileged.items():
        warn(f"the actor's input {term} reads {', '.join(quantities)}, which a robot does not measure")
    for written in extras.load("surefoot.play.export").export(
        saved, plan, path.resolve().parents[1].name, args.out, args.format == "unitree"
    ):
        print(f"Wrote {written}")


def _show(subject: Subject, args: Namespace, video: Path, default: str = "none") -> None:
    mode = args.render_mode or ("record" if args.video else default)
    if args.video and mode != "record":
        raise SurefootError(f"--video records, so it does not go with --render-mode {mode}")
    if mode == "interactive":
        if args.json:
            raise SurefootError("the viewer measures nothing, so it does not go with --json")
        return extras.load("surefoot.play.viewer", "render").watch_policy(subject, args.port)
    recording = extras.load("surefoot.play.recording").Recording() if mode == "record" else None
    result = evaluation.evaluate(subject, args.num_envs, recording and recording.watch)
    _print_measures(subject, result)
    common.write_json(args.json, result)
    if recording and (problem := recording.save(args.video or video)):
        warn(f"no video: {problem}")
    return None


def _print_measures(subject: Subject, result: dict[str, Any]) -> None:
    gate, rows = evaluation.gate_of(subject), []
    for name in (name for trial in gate.trials.values() for name in trial.metrics):
        bounds = gate.limits[name].model_dump(exclude_defaults=True) if name in gate.limits else {}
        limit = ", ".join(f"{'at least' if side == 'min' else 'at most'} {v:g}" for side, v in bounds.items())
        verdict = "MISSED" if name in result["missed"] else "ok" if limit else ""
        rows.append((name, "not seen" if result[name] is None else f"{result[name]:.3f}", limit, verdict))
    common.print_rows(rows)
    verdict = "passed" if result["gate"] else "not passed"
    few = f"; it needs {evaluation.GATE_ENVS}" if "num_envs" in result["missed"] else ""
    print(
        f"Gate {verdict}: {subject.task.name} on {subject.sim.name}, {result['num_envs']} envs{few}",
        flush=True,
    )
