"""The ``sktime-bel`` command. The numerical stack is imported only once a command runs."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from functools import cache

import typer

from sktime_bel.cli import _benchmark, _drag, _forecast, _models, _now, _reproduce
from sktime_bel.cli._console import brief, say

_OBJECTS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    help="Brain Emotional Learning forecasts of geomagnetic indices, sunspots and other series.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(_now.now)
app.command()(_forecast.forecast)
app.command()(_drag.drag)
app.command()(_benchmark.benchmark)
app.add_typer(_reproduce.app, name="reproduce")
app.command()(_models.models)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. An error is a line or two on stderr."""
    if arguments is None:  # The process is ours, and imports make many objects but no garbage.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    say_once = cache(say)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {brief(message)}")
        try:
            return app(arguments or ["--help"], prog_name="sktime-bel", standalone_mode=False) or 0
        except (KeyboardInterrupt, typer.Abort):
            return 130
        except Exception as error:
            message = error.format_message() if hasattr(error, "format_message") else error
            say(f"Error: {brief(message) or type(error).__name__}")
            return getattr(error, "exit_code", 1)
