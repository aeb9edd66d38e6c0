"""``sktime-bel reproduce``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from sktime_bel._files import check_folder
from sktime_bel.cli._console import print_document, progress, say

if TYPE_CHECKING:
    from sktime_bel.benchmark import Document

app = Typer(help="Run a paper's experiments, beside the figures that it prints.")

Output = Annotated[Path, Option(metavar="DIR", help="Folder for the report, tables and figures.")]


@app.command()
def dbel(
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="Hourly Kp, AE and Dst. Default: download OMNI2."),
    ] = None,
    output: Output = Path("reproduce-dbel"),
) -> None:
    """Lotfi and Akbarzadeh-T (2012): Tables 2-6, on 1976-1996."""
    from sktime_bel.benchmark import reproduce_dbel

    check_folder(output)
    with progress() as show:
        document = reproduce_dbel(files or (), show)
    _deliver(document, output)


@app.command()
def belim(output: Output = Path("reproduce-belim")) -> None:
    """Parsapoor (2018): Tables 1 and 2, on the Lorenz series and sunspots."""
    from sktime_bel.benchmark import reproduce_belim

    check_folder(output)
    with progress() as show:
        document = reproduce_belim(show)
    _deliver(document, output)


def _deliver(document: "Document", output: Path) -> None:
    print_document(document)
    document.write(output)
    say(f"\nWrote {output / 'report.html'}, with the tables and figures beside it.")
