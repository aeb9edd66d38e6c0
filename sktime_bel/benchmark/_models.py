"""The models of a benchmark, given as specs or as forecasters: their names and their record."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from sktime.forecasting.base import BaseForecaster

from sktime_bel import registry

Model: TypeAlias = str | BaseForecaster
Models: TypeAlias = Model | Iterable[Model] | Mapping[str, Model]


def by_name(models: Models) -> dict[str, Model]:
    """Return the models under the names that tables show. Equal ones count once."""
    if isinstance(models, Mapping):
        return {name: _checked(model) for name, model in models.items()}
    if isinstance(models, str):
        models = registry.split_specs(models)
    elif isinstance(models, BaseForecaster) or not isinstance(models, Iterable):
        models = [models]
    named: dict[str, Model] = {}
    for model in map(_checked, models):
        name = stem = registry.short_name(model if isinstance(model, str) else _in_a_line(model))
        number = 1
        while name in named and not _are_equal(named[name], model):
            number += 1
            name = f"{stem} #{number}"
        named[name] = model
    return named


def spec_of(model: Model) -> str:
    """Return the spec that builds a model again.

    A forecaster's has every parameter, since a spec takes from the task those that it leaves out.
    """
    if isinstance(model, str):
        return model
    settings = (f"{key}={_in_a_line(value)}" for key, value in model.get_params(deep=False).items())
    return f"{type(model).__name__}({', '.join(settings)})"


def _checked(model: object) -> Model:
    if isinstance(model, str | BaseForecaster):
        return model
    if isinstance(model, type) and issubclass(model, BaseForecaster):
        raise TypeError(f"A model must be an instance: write {model.__name__}().")
    raise TypeError(
        f"A model must be a name, a spec or an sktime forecaster, got {_in_a_line(model)}. "
        "WindowForecaster makes one of a regressor."
    )


def _are_equal(one: Model, other: Model) -> bool:
    """Compare two models of the same name."""
    if isinstance(one, str) or isinstance(other, str):
        return isinstance(one, str) and isinstance(other, str)
    return type(one) is type(other) and one == other


def _in_a_line(value: object) -> str:
    return " ".join(line.strip() for line in repr(value).splitlines())
