"""Finding forecasters through entry points, and building them from specs.

Another package adds its own by declaring an entry point in the group ``sktime_bel.forecasters``.
"""

import ast
import inspect
import re
from importlib.metadata import EntryPoint, entry_points
from typing import Any

GROUP = "sktime_bel.forecasters"


def registered() -> dict[str, EntryPoint]:
    """Return the entry points by name, not yet loaded: a broken plugin harms only itself."""
    return {point.name: point for point in sorted(entry_points(group=GROUP), key=lambda p: p.name)}


def short_name(spec: str) -> str:
    """Return a spec as tables show it.

    >>> short_name("DBELForecaster(window_length=8)")
    'DBEL(window_length=8)'
    """
    if match := re.match(r"\w+", spec.strip()):
        name = _resolve(match[0])
        if name in registered():
            return _stem(name) + spec.strip()[match.end() :].removeprefix("()")
    return spec.strip()


def _stem(name: str) -> str:
    return re.sub(r"(?<=.)(Forecaster|Baseline)$", "", name)


def _resolve(word: str) -> str:
    """Return the registered name that a word stands for in any letter case, else the word."""
    names = registered()
    if word in names:
        return word
    # ARIMA, the short name, is ours; sktime's own class of that name needs another package.
    return next((n for n in names if word.lower() in (n.lower(), _stem(n).lower())), word)


def split_specs(text: str) -> list[str]:
    """Split at the commas that are outside brackets.

    >>> split_specs("mlp, DBELForecaster(8, 'direct')")
    ['mlp', "DBELForecaster(8, 'direct')"]
    """
    specs = [""]
    depth = 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            specs.append("")
        else:
            specs[-1] += character
    return [spec.strip() for spec in specs if spec.strip()]


def build(spec: str, **defaults: Any) -> Any:
    """Build a forecaster from a name or a spec such as ``DBELForecaster(window_length=8)``.

    Specs go through sktime's ``craft`` in safe mode, and may name sktime's and scikit-learn's
    estimators too. A registered forecaster gets those ``defaults`` that it takes and that the
    spec does not set.

    >>> build("dbel(window_length=8)", window_length=4, strategy="direct")
    DBELForecaster(strategy='direct', window_length=8)
    """
    from sktime.forecasting.base import BaseForecaster

    points = registered()
    try:
        call: Any = ast.parse(spec.strip(), mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"Cannot read the model {spec!r}: {error.msg}.") from error
    if isinstance(call, ast.Name):
        call = ast.Call(call, [], [])
    name = ""
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
        name = call.func.id = _resolve(call.func.id)

    if name in points and not call.args and not call.keywords:
        forecaster = points[name].load()()  # `craft` would first import all of sktime.
    else:
        forecaster = _craft(call, points)
    if not isinstance(forecaster, BaseForecaster):
        raise ValueError(f"{spec!r} is not an sktime forecaster.")
    if name in points:
        given = {keyword.arg for keyword in call.keywords}
        unset = set(list(inspect.signature(type(forecaster)).parameters)[len(call.args) :]) - given
        forecaster.set_params(**{key: value for key, value in defaults.items() if key in unset})
    return forecaster


def _descendants(cls: Any) -> list[type]:
    return [one for child in cls.__subclasses__() for one in (child, *_descendants(child))]


def _craft(call: ast.expr, points: dict[str, EntryPoint]) -> Any:
    from sktime.registry import craft

    from sktime_bel import context, regressors

    names = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
    namespace = {name: points[name].load() for name in names & points.keys()}
    namespace |= {name: getattr(regressors, name) for name in regressors.__all__}
    namespace |= {piece.__name__: piece for piece in _descendants(context.Piece)}
    spec = ast.unparse(call)
    try:
        return craft(spec, safe=True, namespace_plugin=namespace)
    except ValueError as error:
        # `craft` keeps the real error in `__cause__`, and has none for a name it does not know.
        reason = error.__cause__ or (
            f"it must be one of {', '.join(map(_stem, points))}, or an sktime forecaster, "
            "called with plain values"
        )
        raise ValueError(f"Cannot build the model {spec}: {reason}.") from error
