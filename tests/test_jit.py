"""Kernels give the same answers however Numba runs them, and their cache is never stale."""

import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import pytest

import plaintree

HELPER = "from plaintree.jit import step\n@step\ndef factor(): return {}\n"
KERNEL = """
from typing import NamedTuple
from plaintree.helper import factor
from plaintree.jit import kernel, struct
from plaintree.jit.intrinsics import array_at
@struct
class Cell(NamedTuple):
    address: int
    like: object
    def weight(self): return array_at(self.address, 1, self.like)[0]
@kernel
def scale(cell): return cell.weight() * factor()
@kernel
def item(array, index): return array[index]
"""
PROGRAM = """
import numpy as np
from plaintree import progress
from plaintree.scaling import Cell, scale
stages, ten = set(), np.array([10])
with progress.listening(lambda *_: stages.add("compiled")):
    answer = scale(Cell(ten.ctypes.data, np.array([0])))
print(*stages, answer)
"""


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "plaintree"
    folder.mkdir()
    source = Path(plaintree.__file__).parent
    shutil.copytree(source / "jit", folder / "jit", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "progress.py", "arrays.py":
        shutil.copy(source / name, folder)
    for name, text in {"__init__": "", "helper": HELPER.format(2), "scaling": KERNEL}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, program=PROGRAM, **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "NUMBA_BOUNDSCHECK": "0"} | environment
    command = [sys.executable, "-B", "-c", program]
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


# Each stands for a later Numba. Numba itself goes on working, as it would after a real renaming.
RENAME = """
import inspect, re
def rename(module, old):
    exec(re.sub(rf"\\b{old}\\b", old + "2", inspect.getsource(module)), vars(module))
import numba.core.caching, numba.core.codegen, numba.core.cpu, numba.core.dispatcher
from numba.core import caching, codegen, cpu, dispatcher
"""
LATER_RELEASES = {
    "classes and options are gone": """
numba.njit(lambda: 0)()
del caching.FunctionCache, codegen.JITCodeLibrary, cpu.CPUTargetOptions
""",
    "attributes are renamed": """
rename(caching, "_source_stamp")
dispatcher.FunctionCache, dispatcher.NullCache = caching.FunctionCache, caching.NullCache
del cpu.CPUTargetOptions.__mro__[1]._nrt
""",
    "a method has changed": """
rename(caching, "_load_overload")
dispatcher.FunctionCache, dispatcher.NullCache = caching.FunctionCache, caching.NullCache
class Changed(codegen.JITCodeLibrary):
    def _finalize_dynamic_globals(self, new_argument): pass
numba.njit(lambda: 0)()
codegen.JITCodeLibrary = Changed
""",
}


@pytest.mark.parametrize("change", LATER_RELEASES)
def test_numbas_public_interface_takes_over_from_a_private_name(package, change):
    program = RENAME + LATER_RELEASES[change] + PROGRAM
    assert run(package, program) == ["compiled", "20"]
    assert run(package, program) == ["20"]
    (package / "helper.py").write_text(HELPER.format(3))
    assert run(package, program) == ["compiled", "30"]


def test_bounds_checks_never_reuse_an_unchecked_kernel(package):
    program = """
import numpy as np
from plaintree.scaling import item
try: print(item(np.arange(9)[:3], 5))
except IndexError: print("caught")
"""
    assert run(package, program) == ["5"]
    assert run(package, program, NUMBA_BOUNDSCHECK="1") == ["caught"]
    assert run(package, program) == ["5"]


def test_a_fit_leaves_other_named_tuples_alone():
    Parcel = namedtuple("Parcel", ["weight", "width", "mass", "clear"])

    def total(parcel):
        return parcel.weight + parcel.width + parcel.mass + parcel.clear

    assert numba.njit(total)(Parcel(1.0, 2.0, 3.0, 4.0)) == 10
    plaintree.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    assert numba.njit(total)(Parcel(1.0, 2.0, 3.0, 4.0)) == 10
    assert numba.njit(total)(Parcel(1, 2.5, 3, 4)) == 10.5
