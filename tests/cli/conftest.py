import shutil
from typing import NamedTuple

import pytest

from plaintree import DecisionTreeClassifier, cli


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, examples, monkeypatch):
    """A working folder with the example tables, and a tree of the penguins in model.json."""
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLAINTREE_TRACEBACK", "")
    DecisionTreeClassifier(max_depth=2).fit("penguins.csv", "species").save("model.json")
    return tmp_path


@pytest.fixture
def attempt(capsys):
    """Run a command in this process."""

    def run(line, *more):
        status = cli.run([*line.split(), *more])
        out, err = capsys.readouterr()
        lines = (line for line in err.splitlines(keepends=True) if "Compiling" not in line)
        return Outcome(status, out, "".join(lines))

    return run


@pytest.fixture
def run(attempt):
    """Run a command that must succeed."""

    def succeed(*arguments):
        outcome = attempt(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    return succeed


@pytest.fixture
def refused(attempt, folder):
    """The one line with which a command fails, having changed no file."""

    def fail(*arguments):
        before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        status, out, err = attempt(*arguments)
        assert (status, out, len(err.splitlines())) == (1, "", 1), err
        assert "unexpectedly" not in err
        assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
        return err

    return fail
