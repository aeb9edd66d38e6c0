"""Text, tables and figures that can be printed or written as one web page."""

import base64
import io
import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from sktime_bel._files import write_together
from sktime_bel._text import as_text, printable

FIGURES = "report-figure-[0-9][0-9]*-*.pdf"


@dataclass
class Section:
    """A heading, with paragraphs, a table and figures by caption, in that order."""

    title: str
    text: list[str] = field(default_factory=list)
    table: pd.DataFrame | None = None
    figures: dict[str, Figure] = field(default_factory=dict)

    def cells(self) -> list[list[str]]:
        """Return the table as text: its header, then its rows."""
        if self.table is None:
            return []
        rows = self.table.astype(object).to_numpy().tolist()
        return [
            list(map(str, self.table.columns)),
            *([cell(value) for value in row] for row in rows),
        ]


@dataclass
class Document:
    """A titled list of sections."""

    title: str
    sections: list[Section]

    def to_html(self) -> str:
        """Return a page that needs no other file."""
        template = files("sktime_bel.benchmark").joinpath("page.html.j2").read_text("utf-8")
        environment = jinja2.Environment(
            autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=printable
        )
        environment.filters["png"] = lambda figure: base64.b64encode(_png(figure)).decode()
        return environment.from_string(template).render(document=self)

    def write(self, folder: str | Path) -> None:
        """Write ``report.html``, and beside it each table as CSV and each figure as PNG and PDF."""
        contents: dict[str, str | bytes] = {"report.html": self.to_html()}
        for section in self.sections:
            if section.table is not None:
                contents[f"{_slug(section.title)}.csv"] = to_csv(section.table)
            for caption, figure in section.figures.items():
                contents[f"{_slug(caption)}.png"] = _png(figure)
                contents[f"{_slug(caption)}.pdf"] = _pdf(figure)
        write_together(Path(folder), contents)

    def vector_figures(self) -> dict[str, bytes]:
        """Return each figure as a PDF, under a file name that matches `FIGURES`."""
        files: dict[str, bytes] = {}
        for section in self.sections:
            for caption, figure in section.figures.items():
                subject = _slug(caption.split(". ")[0].replace(":", ""))
                name = (
                    f"report-figure-{len(files) + 1:02d}-{_slug(section.title)[:40]}-{subject}.pdf"
                )
                files[name] = _pdf(figure)
        return files


def canvas(width: float = 8, height: float = 3.8, columns: int = 1) -> tuple[Figure, Any]:
    """Return a figure that pyplot does not know of, and its axes."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(1, columns)


def cell(value: Any) -> str:
    """Write a number to four digits, and nothing for a missing one."""
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 1e-3 else f"{value:#.4g}".removesuffix(".")
    return f"{value:,}" if isinstance(value, int) else str(value)


def to_csv(table: pd.DataFrame) -> str:
    """Return CSV in which no text can be taken for a formula by a spreadsheet."""
    table = table.copy()
    for name in table.columns[table.dtypes.map(pd.api.types.is_string_dtype)]:
        if risky := {
            cell: as_text(cell)
            for cell in table[name].unique()
            if isinstance(cell, str) and as_text(cell) != cell
        }:
            table[name] = table[name].replace(risky)
    return table.to_csv(index=False, lineterminator="\r\n", float_format="%.12g")


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def _pdf(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # Journals refuse the default, Type 3.
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()


def _slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.split(":")[0].lower()).strip("-")
