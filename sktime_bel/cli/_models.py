"""``sktime-bel models``"""

from sktime_bel import registry
from sktime_bel.cli._console import brief, print_table


def models() -> None:
    """List the forecasters that --model and --models know, other packages' too."""
    rows = [["name", "what it is"]]
    for name, point in registry.registered().items():
        try:
            summary = (point.load().__doc__ or "").strip().partition("\n")[0]
        except Exception as error:  # A broken plugin must not hide the other models.
            summary = f"Cannot be loaded: {brief(error)}"
        rows.append([name, summary])
    print_table(rows, text_columns=2)
