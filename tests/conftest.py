"""Nothing in the test tree imports an engine until a test runs, so every lane can collect it."""

import os
from pathlib import Path

import pytest
from lane import NO_DATA

DATA = os.environ.get("SUREFOOT_DATA") and Path(os.environ["SUREFOOT_DATA"]).resolve()


@pytest.fixture(scope="session")
def data():
    """The folder of public robots, motions and policies; see docs/testing.md."""
    if not DATA:
        pytest.skip(NO_DATA)
    return DATA


@pytest.fixture(scope="session")
def sim():
    """The lane's back end."""
    return os.environ.get("SUREFOOT_SIM") or "mujoco"


@pytest.fixture(scope="session")
def mujoco():
    import mujoco

    return mujoco


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and returns (status, stdout, stderr)."""
    from surefoot.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*words):
        status, _, error = cli(*words)
        assert status == 2 and error.count("\n") == 1, error
        return error

    return run
