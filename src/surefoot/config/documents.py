"""YAML documents: finding, reading and merging them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from surefoot.core import files
from surefoot.core.errors import SurefootError, first_line, unknown

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout's own `conf/`, or the copy inside a wheel.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
LIMIT_MB, LIMIT_VALUES = 1, 100_000
_LITERAL = ("set", "play")  # tables of later changes: their nulls are kept for then
Document = dict[str, Any]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which would silently lose the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                if key.tag != "tag:yaml.org,2002:merge":
                    key.tag = "tag:yaml.org,2002:str"  # a name such as `on` or `12` stays text
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3 as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def read(path: Path) -> Document:
    try:
        document = yaml.load(files.read_bytes(path, LIMIT_MB), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SurefootError(f"{path}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SurefootError(f"{path} is not YAML in UTF-8: {first_line(error)}") from None
    if not isinstance(document, dict):
        raise SurefootError(
            f"{path} must hold `key: value` lines, and it {'does not' if document else 'is empty'}"
        )
    pending: list[Any] = [document]
    for count, value in enumerate(pending):  # aliases can make a small file endless
        if count > LIMIT_VALUES or len(pending) > LIMIT_VALUES:
            raise SurefootError(f"{path} expands to more than {LIMIT_VALUES} values")
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return document


def shipped(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def locate(group: str, name: object, beside: Path = Path()) -> Path:
    """A shipped document by name, or the user's own by path."""
    if isinstance(name, str) and name.lower().endswith((".yaml", ".yml")):
        return beside / Path(name).expanduser()
    path = CONF / group / f"{name}.yaml"
    if not path.is_file():
        raise unknown(group, name, shipped(group))
    return path


def merge(base: Any, change: Any) -> Any:
    """Tables merge key by key, anything else is replaced, and null removes a key."""
    if not isinstance(change, Mapping):
        return change
    merged = dict(base) if isinstance(base, Mapping) else {}
    for key, value in change.items():
        if key in _LITERAL:
            merged[key] = {**merged.get(key, {}), **value} if isinstance(value, Mapping) else value or {}
        elif value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


def nest(key: str, value: Any) -> Any:
    """`a.b` and 1 give {a: {b: 1}}."""
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def assign(document: Document, changes: Mapping[str, Any]) -> Document:
    for key, value in changes.items():
        if value is not None or lookup(document, key.rpartition(".")[0]) is not None:
            document = merge(document, nest(key, value))
    return document


def lookup(document: Any, key: str) -> Any:
    for part in filter(None, key.split(".")):
        document = document.get(part) if isinstance(document, Mapping) else None
    return document
