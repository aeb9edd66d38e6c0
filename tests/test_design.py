import ast
import subprocess
import sys
from pathlib import Path

import sktime_bel

# The layout of docs/architecture.md, from the top.
LAYERS = [
    *("cli", "benchmark", "outlook", "registry", "plotting", "evaluation", "metrics", "datasets"),
    *("baselines", "forecasters", "storage", "engine", "distributions", "context", "regressors"),
    *("kernels", "timegrid", "quantities", "protocols", "state"),
    *("_files", "_progress", "_text", "_threads"),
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


def test_packages_use_one_anothers_public_names_alone():
    for layer in LAYERS:
        foreign = [name for name in imports(layer) if name[0] == "sktime_bel" and name[1] != layer]
        assert not [name for name in foreign if any(part[0] == "_" for part in name[2:])], layer


def test_nothing_imports_upward_by_name():
    for layer in LAYERS[LAYERS.index("datasets") :]:
        for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
            assert 'import_module("sktime_bel' not in path.read_text("utf-8"), path


def test_the_engine_knows_only_arrays():
    packages = ("engine", "distributions", "context", "regressors", "kernels")
    script = (
        f"import sys, {', '.join(f'sktime_bel.{name}' for name in packages)}; "
        "sys.exit('sktime' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    for layer in ("engine", "context", "regressors", "kernels"):
        assert not {name[0] for name in imports(layer)} & {"pandas", "sktime"}
