"""The table that every call returns, and its spellings as text, TSV, JSON and HTML."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from html import escape
from typing import Any, Self

from corpus_engine import __version__
from corpus_engine.outputs import redacted, spreadsheet_text, without_controls

Row = dict[str, Any]
Cells = dict[str, list[Any]]
"""A table column by column."""

_NOTEBOOK_ROWS = 60
_MARKDOWN = re.compile(r"[\\`*_|<>&~$]|(?<=\])[(\[]")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"${char}$" for char in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


class Table(list[Row]):
    """A list of dicts of plain values, so `pandas.DataFrame(table)` takes it as it is."""

    labels: Collection[str] = ()
    """The columns whose numbers are names, as years are, and so are printed as they stand."""

    def __init__(
        self,
        rows: Iterable[Row] = (),
        columns: Sequence[str] | None = None,
        provenance: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(rows)
        self.columns = list(columns or dict.fromkeys(name for row in self for name in row))
        self.provenance = shareable_provenance(provenance or {})

    @classmethod
    def from_columns(cls, cells: Cells, provenance: Mapping[str, Any] | None = None) -> Self:
        """Return a table of equally long columns, which are given by name."""
        rows = (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
        return cls(rows, list(cells), provenance)

    @property
    def table(self) -> "Table":
        """The rows that the command prints. A richer result may print others than its own."""
        return self

    def column(self, name: str) -> list[Any]:
        """Return a column's values, with None for a row that lacks it."""
        return [row.get(name) for row in self]

    def to_tsv(self) -> str:
        """Return the header and the rows as TSV, with the numbers in full."""
        header = tsv_lines([[name] for name in self.columns])
        return header + tsv_lines([self.column(name) for name in self.columns])

    def to_json(self) -> str:
        """Return the provenance and the rows as one JSON object."""
        return to_json({"provenance": self.provenance, "rows": self}) + "\n"

    def to_text(self) -> str:
        """Return aligned columns for a terminal, with the numbers rounded."""
        columns = []
        for name in self.columns:
            spell = _unrounded if name in self.labels else readable
            cells = [spell(value) for value in (name, *self.column(name))]
            pad = str.rjust if self._is_numeric(name) else str.ljust
            widths = [*map(_terminal_width, cells)]
            widest, pairs = max(widths), zip(cells, widths, strict=True)
            columns.append([pad(cell, len(cell) + widest - width) for cell, width in pairs])
        return "".join("  ".join(cells).rstrip() + "\n" for cells in zip(*columns, strict=True))

    def to_html(self) -> str:
        head = "".join(f"<th>{escape(name)}</th>" for name in self.columns)
        rows = (
            "".join(f"<td>{escape(readable(row.get(name)))}</td>" for name in self.columns)
            for row in self
        )
        body = "".join(f"<tr>{cells}</tr>" for cells in rows)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def to_markdown(self) -> str:
        head, *rows = self._escaped_rows(lambda cell: _MARKDOWN.sub(r"\\\g<0>", cell))
        rule = ["--:" if self._is_numeric(name) else "---" for name in self.columns]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in (head, rule, *rows))

    def to_latex(self) -> str:
        """Return a LaTeX `tabular` that needs no package."""
        escaped = self._escaped_rows(lambda cell: cell.translate(_LATEX))
        # After a line break, LaTeX would take a bracket or a star for one of its options.
        head, *rows = (re.sub(r"^(?=[\[*])", "{}", " & ".join(row)) + r" \\" for row in escaped)
        layout = "".join("r" if self._is_numeric(name) else "l" for name in self.columns)
        lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", head, r"\hline", *rows, r"\hline"]
        return "\n".join(lines) + "\n\\end{tabular}\n"

    def _escaped_rows(self, escaping: Callable[[str], str]) -> list[list[str]]:
        """Return the header and the rows as readable cells, each passed through `escaping`."""
        rows: list[list[Any]] = [self.columns, *([*map(row.get, self.columns)] for row in self)]
        return [[escaping(readable(cell).strip()) for cell in row] for row in rows]

    def _is_numeric(self, name: str) -> bool:
        """Return whether any value in a column is a number."""
        return any(isinstance(row.get(name), int | float) for row in self)

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        """Return the first rows as HTML, for a notebook."""
        shown = Table(self[:_NOTEBOOK_ROWS], self.columns).to_html()
        return shown + (f"<p>{len(self):,} rows in all</p>" if len(self) > _NOTEBOOK_ROWS else "")


def shareable_provenance(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Return facts without this machine's folders, and with hitcount's version."""
    return {**redacted(facts), "version": __version__}


def to_json(value: Any) -> str:
    """Return a value as JSON that any parser accepts, with no `NaN`."""
    return json.dumps(strict_json(value), ensure_ascii=False, allow_nan=False)


def strict_json(value: Any) -> Any:
    """Return a value with None for each `nan` and a string for each infinity, as JSON has none."""
    if isinstance(value, dict):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def readable(value: Any) -> str:
    """Return a value as text for people: rounded, and with nothing that a terminal would act on."""
    if isinstance(value, float):
        # Adding 0.0 turns -0.0 into 0.0.
        return f"{value:.3e}" if 0 < abs(value) < 0.001 else f"{value + 0.0:.4f}"
    if type(value) is int:
        return f"{value:,}"
    return _unrounded(value)


def _unrounded(value: Any) -> str:
    """Return a value as unrounded text, with a space for each control character. None is empty."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else without_controls(str(value))


def tsv_lines(columns: Sequence[Sequence[Any]]) -> str:
    """Return equally long columns as lines of TSV."""
    cells = [_tsv_column(column) for column in columns]
    return "\n".join([*map("\t".join, zip(*cells, strict=True)), ""])


def _tsv_column(values: Sequence[Any]) -> Iterable[str]:
    """Return a column's cells. Most columns are all numbers or all plain text, and are quick."""
    types = set(map(type, values))
    if types <= {int, float}:
        return map(repr, values)
    is_plain = types == {str} and "".join(values).isprintable()
    if is_plain and all(spreadsheet_text(s) == s and s != " " for s in {v[:1] for v in values}):
        return values
    return map(tsv_cell, values)


def tsv_cell(value: Any) -> str:
    """Return a value as one TSV cell, with text escaped so that a spreadsheet cannot run it."""
    return spreadsheet_text(value) if isinstance(value, str) else _unrounded(value)


def _terminal_width(cell: str) -> int:
    """Return the columns that text takes in a terminal: 2 for a wide character, 0 for a mark."""
    if cell.isascii():
        return len(cell)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in cell)
    return len(cell) + wide - sum(unicodedata.category(char) == "Mn" for char in cell)
