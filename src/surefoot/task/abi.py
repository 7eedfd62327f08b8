"""The policy ABI: everything that a trained policy depends on, as plain JSON."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from surefoot.core.errors import SurefootError

Abi = dict[str, Any]
SHOWN = 6


def _canonical(abi: Abi) -> Any:
    """Six significant digits, so that neither float32 nor 1 against 1.0 makes a difference."""
    return json.loads(
        json.dumps(abi), parse_float=lambda text: float(f"{float(text):.6g}") + 0.0, parse_int=float
    )


def fingerprint(abi: Abi) -> str:
    return hashlib.sha256(json.dumps(_canonical(abi), sort_keys=True).encode()).hexdigest()[:16]


def differences(trained: Any, now: Any, path: str = "") -> Iterator[str]:
    if isinstance(trained, dict) and isinstance(now, dict):
        for key in {**trained, **now}:
            yield from differences(trained.get(key), now.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(trained, list) and isinstance(now, list) and len(trained) == len(now):
        for index, (old, new) in enumerate(zip(trained, now, strict=True)):
            label = old["term"] if isinstance(old, dict) and "term" in old else index
            yield from differences(old, new, f"{path}[{label}]")
    elif trained != now:
        yield f"{path} was {_brief(trained)}, is {_brief(now)}"


def _brief(value: Any) -> Any:
    return [v.get("term") if isinstance(v, dict) else v for v in value] if isinstance(value, list) else value


def require_same(trained: Abi, now: Abi) -> None:
    found = list(differences(_canonical(trained), _canonical(now)))
    if found:
        more = f"; and {len(found) - SHOWN} more" if len(found) > SHOWN else ""
        raise SurefootError(
            f"the task no longer gives the policy what it was trained with: {'; '.join(found[:SHOWN])}{more}"
        )
