"""The packages keep their order, and their names say one thing each."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import plaintree
from plaintree.engine.criteria import KERNELS
from plaintree.model.criteria import CRITERIA

ORDER = [
    "table",
    "model",
    "engine",
    "learn",
    "cluster",
    "inspect",
    "views",
    "export",
    "estimators",
    "cli",
]
SOURCE = Path(plaintree.__file__).parent
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in SOURCE.rglob("*.py")
    if path.parent != SOURCE or not path.name.startswith("__")
}


def imports_of(module):
    """Our own modules, also those imported inside functions or only for their types."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("plaintree"):
            home = node.module.removeprefix("plaintree").lstrip(".")
            for alias in node.names:
                submodule = f"{home}.{alias.name}".lstrip(".")
                if (name := submodule if submodule in MODULES else home) in MODULES:
                    yield name


def rank(module):
    package = module.split(".")[0]
    return ORDER.index(package) if package in ORDER else -1  # helpers, such as errors and jit


def test_imports_point_up_the_order():
    upward = [(a, b) for a in MODULES for b in imports_of(a) if rank(b) > rank(a)]
    assert not upward


def test_no_import_cycle():
    order = TopologicalSorter({name: set(imports_of(name)) for name in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_the_model_loads_neither_numba_nor_scikit_learn():
    names = [f"plaintree.{name}" for name in MODULES if name.startswith("model")]
    program = f"import sys, {', '.join(names)}; print({{'numba', 'sklearn'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_printing_a_tree_does_not_load_polars():
    program = "import sys, plaintree.views.text; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_no_class_name_is_used_twice():
    nodes = (node for tree in MODULES.values() for node in ast.walk(tree))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_criterion_has_kernels():
    assert {spec.name for spec in CRITERIA.values()} == set(KERNELS)


def test_type_checkers_see_every_public_name():
    """They take `import x as x` for an export, unless they see an `__all__`."""
    module = ast.parse(Path(plaintree.__file__).read_text())
    aliases = [node for node in ast.walk(module) if isinstance(node, ast.alias)]
    assert {each.name for each in aliases if each.asname == each.name} == set(plaintree.__all__)
    assert not any("__all__" in ast.unparse(n) for n in module.body if not isinstance(n, ast.If))
