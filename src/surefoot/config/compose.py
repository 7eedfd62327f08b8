"""Layers a run's config: task, algorithm, recipes, engine, then overrides."""

from pathlib import Path
from typing import Any

from surefoot.config import documents, overrides, plugins
from surefoot.config.documents import Document, merge
from surefoot.config.overrides import Overrides
from surefoot.config.settings import Config
from surefoot.core.errors import SurefootError
from surefoot.sim import registry
from surefoot.task.spec import TaskSpec

DEFAULTS = {"task": "go2_joystick_flat", "algo": "ppo", "sim": "auto"}
_PATHS = ("robot.model", "motion")  # in a file, these are relative to that file


def compose(changes: Overrides) -> Config:
    """`task`, `robot`, `algo` and `sim` choose documents; every other key sets a value."""
    changes = dict(changes)
    chosen = {group: changes.pop(group, default) for group, default in DEFAULTS.items()}
    task, lineage = load_task(chosen["task"])
    if "robot" in changes:
        task["robot"] = _robot(changes.pop("robot"), Path())
    for group in ("algo", "sim"):
        chosen[group] = changes.pop(f"{group}.name", chosen[group])
    sim = sim_document(chosen["sim"])
    # PPO learns where the physics runs; FlashSAC on a GPU if there is one.
    learner = changes.get("algo.device", "auto")
    if learner not in ("cpu", "cuda"):
        learner = registry.hardware(sim["name"] if chosen["algo"] == "ppo" else "mjwarp")
    algo = _algorithm(chosen["algo"], lineage, learner)
    return revise({"task": task, "algo": algo, "sim": sim}, changes)


def revise(config: Document, changes: Overrides) -> Config:
    return Config.parse(overrides.apply(config, changes))


def sim_document(name: str) -> Document:
    name = registry.resolve(name)
    return {"name": name, **documents.read(documents.locate("sim", name))}


def load_task(name: Any) -> tuple[Document, list[str]]:
    """A task with everything that it extends, and the names along the way, base first."""
    if isinstance(name, TaskSpec):
        return name.model_dump(), [name.name]
    task: Document = {}
    layers = _layers(name, Path(), ())
    for path, own in layers:
        task.pop("about", None)
        robot = own.get("robot")
        if isinstance(robot, str) or (isinstance(robot, dict) and "extends" in robot):
            task.pop("robot", None)
            own["robot"] = _robot(robot, path.parent)
        _refuse_pointless_nulls(task, own, path)
        task = merge(task, {"name": path.stem, **own})
    return task, [path.stem for path, _ in layers]


def _layers(name: Any, beside: Path, children: tuple[Path, ...]) -> list[tuple[Path, Document]]:
    path = (plugins.tasks().get(str(name)) or documents.locate("task", name, beside)).resolve()
    if path in children or len(children) > 10:
        raise SurefootError(f"{path} extends itself, or more than 10 files deep")
    own = _anchored(documents.read(path), path.parent)
    parents = own.pop("extends", [])
    parents = parents if isinstance(parents, list) else [parents]
    # A base that two parents share is applied once, or it would undo the first parent's changes.
    inherited = dict(layer for parent in parents for layer in _layers(parent, path.parent, (*children, path)))
    return [*inherited.items(), (path, own)]


def _refuse_pointless_nulls(base: Any, own: Document, path: Path) -> None:
    """`alive:` with nothing after it is a null; it must not silently leave the entry out."""
    for key, value in own.items():
        inherited = base.get(key) if isinstance(base, dict) else None
        if value is None and inherited is None:
            raise SurefootError(
                f"{path}: {key!r} has no value and nothing to remove; for defaults write {key}: {{}}"
            )
        if isinstance(value, dict) and key not in ("set", "play"):
            _refuse_pointless_nulls(inherited, value, path)


def _robot(robot: Any, beside: Path) -> Document:
    own = dict(robot) if isinstance(robot, dict) else {"extends": robot}
    path = documents.locate("robot", own.pop("extends"), beside)
    merged: Document = merge(_anchored({"robot": documents.read(path)}, path.parent)["robot"], own)
    return merged


def _anchored(task: Document, folder: Path) -> Document:
    for key in _PATHS:
        *parents, leaf = key.split(".")
        table = documents.lookup(task, ".".join(parents))
        value = table.get(leaf) if isinstance(table, dict) else None
        if isinstance(value, str) and (Path(value).suffix or (folder / value).is_dir()):
            table[leaf] = str((folder / Path(value).expanduser()).resolve())
    return task


def _algorithm(name: str, lineage: list[str], hardware: str) -> Document:
    recipes = [documents.CONF / "recipe" / str(name) / f"{task}.yaml" for task in lineage]
    algo: Document = {"name": name}
    for path in [documents.locate("algo", name), *filter(Path.is_file, recipes)]:
        layer = documents.read(path)
        sections = {kind: layer.pop(kind, {}) for kind in ("cpu", "cuda")}
        algo = merge(merge(algo, layer), sections[hardware])
    return algo
