"""A lane cannot pass on nothing."""

import json

import lane
import pytest
from report import report


def test_every_test_file_belongs_to_a_lane():
    listed = [lane.ROOT / path for each in lane.lanes().values() for path in each["tests"]]
    assert all(path.exists() for path in listed)
    assert [p for p in lane.ROOT.glob("tests/**/test_*.py") if not any(map(p.is_relative_to, listed))] == []


@pytest.mark.parametrize(
    ("test", "changes", "problem"),
    [
        ("def test(): pass", {}, ""),
        ("def test(): pass", {"absent": ["pytest"]}, "pytest must not be importable"),
        ("def test(): pass", {"hardware": "cuda"}, "it needs CUDA"),
        ("", {}, "no test ran"),
        ("def test(): assert False", {}, "tests failed"),
        ("import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip('no GL')", {}, "a test skipped"),
    ],
)
def test_what_fails_a_lane(tmp_path, monkeypatch, test, changes, problem):
    monkeypatch.setattr(lane, "has_cuda", lambda: False)
    monkeypatch.setattr(lane, "ROOT", tmp_path)
    (tmp_path / "test_it.py").write_text(test)
    described = {"absent": [], "workers": 0, "tests": ["test_it.py"], **changes}
    assert lane.run(described, tmp_path / "junit.xml", []) == problem


def test_a_lane_without_a_report_is_never_shown_as_passed(tmp_path):
    for name in lane.lanes().keys() - {"mjwarp-gpu"}:
        (tmp_path / f"{name}.json").write_text(json.dumps({"problem": "", "passed": 3}))
    table, good = report(tmp_path, optional=["mjwarp-gpu"])
    assert good and "not run" in next(line for line in table.splitlines() if "mjwarp-gpu" in line)
    assert not report(tmp_path, optional=[])[1]
