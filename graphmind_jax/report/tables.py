"""One table record, written as Markdown, CSV or LaTeX. Every cell stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()
    labels: int = 1  # How many leading columns are text; the rest align right.


_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_FIGURE = re.compile(r"[-+]?\d+(\.\d+)?")
_LATEX = str.maketrans(
    {special: "\\" + special for special in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's \\ these would be read as its optional arguments.
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "−": "$-$",
        "–": "--",
        "†": r"\dag{}",
        "β": r"$\beta$",
        "μ": r"$\mu$",
    }
)


def markdown(tables: Sequence[Table]) -> str:
    def text(cell: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(cell))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = []
    for table in tables:
        rule = ["---" if i < table.labels else "---:" for i in range(len(table.header))]
        header, *rows = (line([text(cell) for cell in row]) for row in (table.header, *table.rows))
        blocks += [f"### {text(table.title)}", "\n".join([header, line(rule), *rows])]
        blocks += map(text, table.notes)
    return "\n\n".join(blocks) + "\n"


def comma_separated(tables: Sequence[Table]) -> str:
    """One grid: tables with the same columns stack, and the first column names each row's table."""

    def text(cell: str) -> str:
        cell = _one_line(cell)
        is_formula = cell.startswith(("=", "+", "-", "@")) and not _FIGURE.fullmatch(cell)
        return "'" + cell if is_formula else cell

    columns = list(dict.fromkeys(name for table in tables for name in table.header))
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(text, ["Table", *columns]))
    for table in tables:
        for row in table.rows:
            cells = dict(zip(table.header, row, strict=True))
            writer.writerow(map(text, [table.title, *(cells.get(name, "") for name in columns)]))
    return out.getvalue()


def latex(tables: Sequence[Table]) -> str:
    """Floats that need only the booktabs package."""

    def text(cell: str) -> str:
        return _one_line(cell).translate(_LATEX)

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    lines = []
    for table in tables:
        columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
        lines += [r"\begin{table*}", r"\centering\small", rf"\begin{{tabular}}{{{columns}}}"]
        lines += [r"\toprule", line(table.header), r"\midrule", *map(line, table.rows)]
        lines += [r"\bottomrule", r"\end{tabular}"]
        caption = text(" ".join([table.title + ".", *table.notes]))
        lines += [rf"\caption{{{caption}}}", r"\end{table*}", ""]
    return "\n".join(lines)


FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    ".md": markdown,
    ".csv": comma_separated,
    ".tex": latex,
}


def _one_line(cell: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in cell).split())
