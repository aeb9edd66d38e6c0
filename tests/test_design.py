import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import sktime_bel

# The layout of docs/architecture.md, from the top.
LAYERS = [
    *("cli", "benchmark", "outlook", "registry", "plotting", "evaluation", "metrics", "datasets"),
    *("baselines", "forecasters", "storage", "engine", "anchor", "distributions"),
    *("context", "panels", "regressors"),
    *("kernels", "timegrid", "quantities", "protocols", "state"),
    *("_docs", "_files", "_progress", "_text", "_threads"),
]
ROOT = Path(sktime_bel.__file__).parent


def imports(layer):
    for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


def test_imports_point_down():
    assert {path.stem for path in ROOT.iterdir()} - {"__init__", "__pycache__", "py"} == set(LAYERS)
    for depth, layer in enumerate(LAYERS):
        assert {name[1] for name in imports(layer) if name[0] == "sktime_bel"} <= set(
            LAYERS[depth:]
        ), layer


def modules_named_in(path, modules):
    """Yield the modules that a file names anywhere: also in a function, or only for its types."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                yield name if name in modules else node.module


def test_no_modules_import_one_another_in_a_circle():
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in ROOT.glob("*/**/*.py")
    }
    graph = {
        name: set(modules_named_in(path, paths)) & set(paths) - {name}
        for name, path in paths.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # A circle raises an error that names it.
    assert order.index("sktime_bel.engine") < order.index("sktime_bel.outlook")


def test_packages_use_one_anothers_public_names_alone():
    for layer in LAYERS:
        foreign = [name for name in imports(layer) if name[0] == "sktime_bel" and name[1] != layer]
        assert not [name for name in foreign if any(part[0] == "_" for part in name[2:])], layer


def test_nothing_imports_upward_by_name():
    for layer in LAYERS[LAYERS.index("datasets") :]:
        for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
            assert 'import_module("sktime_bel' not in path.read_text("utf-8"), path


def test_the_engine_knows_only_arrays():
    packages = ("engine", "anchor", "distributions", "context", "panels", "regressors", "kernels")
    script = (
        f"import sys, {', '.join(f'sktime_bel.{name}' for name in packages)}; "
        "sys.exit('sktime' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    for layer in ("engine", "anchor", "context", "panels", "regressors", "kernels"):
        assert not {name[0] for name in imports(layer)} & {"pandas", "sktime"}
