"""Printing. Users' text is never read as markup."""

import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from sktime_bel._text import printable

if TYPE_CHECKING:
    from sktime_bel.benchmark import Document

#: In seconds. A log needs no lines about a fit that is over by then.
QUICK_FIT = 5.0


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # A file has no edge to wrap a table at.
    return console


def say(text: str) -> None:
    """Print on stderr, which leaves stdout to the results."""
    with suppress(OSError):  # A message to a full disk must not stop the work, such as an alert.
        print(printable(text), file=sys.stderr)


def brief(message: object) -> str:
    """Return the first two lines of a message, shortened if they are very long."""
    lines = [line.strip() for line in str(message).splitlines() if line.strip()]
    return "\n".join(line if len(line) < 500 else f"{line[:500]}..." for line in lines[:2])


def print_table(cells: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print a header and rows. Numbers are never cut: a table too wide is printed in parts."""
    console = _console()
    cells = [list(map(printable, row)) for row in cells]
    widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)]
    widths[0] = min(widths[0], console.width // 3)
    parts = [[0]]
    for k in range(1, len(widths)):
        if (
            len(parts[-1]) >= max(text_columns, 2)
            and sum(widths[j] for j in [*parts[-1], k]) > console.width
        ):
            parts.append([0])
        parts[-1].append(k)
    for part in parts:
        columns = [
            Column(cells[0][k], justify="left", overflow="fold")
            if k < text_columns
            else Column(cells[0][k], justify="right", width=widths[k] - 2)
            for k in part
        ]
        table = Table(
            *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False
        )
        for row in cells[1:]:
            table.add_row(*(row[k] for k in part))
        console.print(table)


def print_document(document: "Document", verdict_last: bool = False) -> None:
    """Print the text and the tables. On a terminal, what comes last is what is seen."""
    console = _console()
    first, *rest = document.sections
    for section in [*rest, first] if verdict_last else [first, *rest]:
        if section.text or section.table is not None:
            console.print(f"\n{printable(section.title)}", style="bold")
            for paragraph in section.text:
                console.print(textwrap.fill(printable(paragraph), min(console.width, 100)))
            if section.table is not None:
                print_table(section.cells())


@contextmanager
def progress(quiet_for: float = 0.0) -> Iterator[Callable[..., None]]:
    """Yield a function that shows what runs now: a bar on a terminal, else a line each time.

    Lines are left out until ``quiet_for`` seconds have passed since the start or the last one.
    """
    console = _console(stderr=True)
    last_line = monotonic()
    columns = (
        SpinnerColumn(),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Reading", total=None)

        def show(text: str, done: int = 0, total: int | None = None) -> None:
            nonlocal last_line
            bar.update(task, description=printable(text), completed=done, total=total)
            if not console.is_terminal and monotonic() - last_line >= quiet_for:
                say(f"[{min(done + 1, total)}/{total}] {text}" if total else text)
                last_line = monotonic()

        yield show
