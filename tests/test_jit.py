"""The kernel cache never gives a wrong answer and never stops a program."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import plaintree

HELPER = "from plaintree.jit import step\n@step\ndef factor(): return {}\n"
KERNEL = """
from plaintree.helper import factor
from plaintree.jit import kernel
@kernel
def scale(x): return x * factor()
"""
PROGRAM = """
from plaintree import progress
from plaintree.scaling import scale
stages = set()
with progress.listening(lambda *_: stages.add("compiled")):
    answer = scale(10)
print(*stages, answer)
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "plaintree"
    folder.mkdir()
    source = Path(plaintree.__file__).parent
    shutil.copytree(source / "jit", folder / "jit", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "progress.py", folder)
    for name, text in {"__init__": "", "helper": HELPER.format(2), "scaling": KERNEL}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_the_cache_follows_edits_and_survives_damage(package):
    assert run(package) == ["compiled", "20"]
    assert run(package) == ["20"]
    (package / "helper.py").write_text(HELPER.format(3))
    assert run(package) == ["compiled", "30"]
    for path in package.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert run(package) == ["compiled", "30"]
    assert run(package) == ["30"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs XDG_CACHE_HOME")
def test_kernels_run_where_nothing_can_be_written(package):
    (package / "__pycache__").write_text("a file, so that no folder can be made")
    assert run(package, XDG_CACHE_HOME=str(package / "__pycache__")) == ["compiled", "20"]
