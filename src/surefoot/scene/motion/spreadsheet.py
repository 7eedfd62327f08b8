"""The CSV format: root position, an xyzw quaternion and the joints, one row per frame."""

import csv
import io
import re

import numpy as np

from surefoot.core.errors import SurefootError


def read_csv(data: bytes, joints: list[str]) -> tuple[np.ndarray, list[int]]:
    """qpos, and the line that each frame is on."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SurefootError("it is not UTF-8 text; save it as CSV UTF-8") from None
    delimiter = max(";\t,", key=lambda mark: mark in text[-2000:])
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = {
            line: row
            for line, row in enumerate(reader, 1)
            if "".join(row).strip() and not row[0].startswith(("# ", "sep="))
        }
    except csv.Error as error:
        raise SurefootError(f"row {reader.line_num}: {error}") from None
    if not rows:
        raise SurefootError("it has no rows")
    width, first = 7 + len(joints), min(rows)
    columns = [0, 1, 2, 6, 3, 4, 5, *range(7, width)]
    for line, row in rows.items():
        while len(row) > width and not row[-1].strip():
            row.pop()
        if len(row) != width:
            raise SurefootError(
                f"row {line} has {len(row)} columns, not {width}: a root position, an xyzw quaternion and "
                f"{len(joints)} joints. It may have an index column, or be for another robot"
            )
    if rows[first] == [str(n) for n in range(width)]:  # the header that pandas writes by default
        del rows[first]
    elif not any(_is_number(cell) for cell in rows[first]):
        columns = _columns([cell.strip().lower() for cell in rows.pop(first)], joints, columns)
    try:
        values = [[float(cell.replace(",", ".")) for cell in row] for row in rows.values()]
    except ValueError:
        line, column, cell = next(
            (n, c, v) for n, row in rows.items() for c, v in enumerate(row, 1) if not _is_number(v)
        )
        raise SurefootError(f"row {line}, column {column}: {cell[:30]!r} is not a number") from None
    return np.array(values).reshape(-1, width)[:, columns], list(rows)


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def _columns(header: list[str], joints: list[str], columns: list[int]) -> list[int]:
    """A header may name the joints in any order, and put the quaternion's w first."""
    if header[0] in ("frame", "time", "t", "index", ""):
        raise SurefootError(
            "its first column counts frames, as in native BONES-SEED files, which are also in "
            "centimetres and Euler degrees; convert it to metres, an xyzw quaternion and radians"
        )
    names = [re.sub("(_joint)?(_dof|_pos)?$", "", name) for name in header]
    wanted = [joint.lower().removesuffix("_joint") for joint in joints]
    missing = [joint for joint in wanted if joint not in names]
    if 0 < len(missing) < len(wanted):
        raise SurefootError(f"its header names some joints but not {missing[0]}; it may be for another robot")
    order = columns[7:] if missing else [names.index(joint) for joint in wanted]
    root = [column for column in range(len(header)) if column not in order]
    axes = "".join(re.sub(r"\s*[(\[].*", "", header[column])[-1:] for column in root)  # without any unit
    if axes == "xyzwxyz":
        return root + order
    if axes != "xyzxyzw" and any(re.fullmatch(r"(.*[\W_])?[pq]?[xyzw]", name) for name in header):
        raise SurefootError("its header must have the root's x, y, z, then its quaternion as xyzw or wxyz")
    return [root[column] for column in columns[:7]] + order
