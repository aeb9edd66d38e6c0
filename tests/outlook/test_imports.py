import ast
from graphlib import TopologicalSorter
from pathlib import Path

import sktime_bel

ROOT = Path(sktime_bel.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "outlook").rglob("*.py")
}


def imported_by(path):
    """Yield the modules that a file names anywhere: also in a function, or only for its types."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_modules_import_one_another_in_no_circle():
    graph = {name: set(imported_by(path)) & set(MODULES) for name, path in MODULES.items()}
    order = list(TopologicalSorter(graph).static_order())  # A circle raises an error that names it.
    assert order[-1] == "sktime_bel.outlook"
