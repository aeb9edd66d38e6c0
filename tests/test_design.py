import ast
from pathlib import Path

import sktime_bel

# The layout of docs/architecture.md, from the top.
LAYERS = [
    *("cli", "benchmark", "outlook", "registry", "plotting", "evaluation", "metrics", "datasets"),
    *("baselines", "forecasters", "context", "regressors", "kernels", "timegrid", "quantities"),
    *("protocols", "_archive", "state", "_files", "_progress", "_text", "_threads"),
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


def test_models_know_only_arrays():
    for layer in ("context", "regressors", "kernels"):
        assert not {name[0] for name in imports(layer)} & {"pandas", "sktime"}
