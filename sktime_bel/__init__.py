"""Brain Emotional Learning forecasters for sktime."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sktime_bel import state

if TYPE_CHECKING:
    from sktime_bel.evaluation import backtest
    from sktime_bel.forecasters import (
        AmygdalaForecaster,
        ANFISForecaster,
        BELFISForecaster,
        BELRFSForecaster,
        DBELForecaster,
        ELFISForecaster,
        LOLIMOTForecaster,
        WindowForecaster,
        load,
    )

__all__ = [
    "ANFISForecaster",
    "AmygdalaForecaster",
    "BELFISForecaster",
    "BELRFSForecaster",
    "DBELForecaster",
    "ELFISForecaster",
    "LOLIMOTForecaster",
    "WindowForecaster",
    "backtest",
    "load",
]
state.PACKAGES.append("sktime_bel.baselines")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `sktime-bel --help` does not wait for the numerical stack.
    if name == "__version__":
        return import_module("importlib.metadata").version("sktime-bel")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    package = "evaluation" if name == "backtest" else "forecasters"
    return getattr(import_module(f"{__name__}.{package}"), name)


def __dir__() -> list[str]:
    return __all__
