"""Shows lines and tables as HTML, for notebooks."""

from collections.abc import Iterable
from html import escape

from goldframe.io.text import printable, shortened
from goldframe.model.outcome import Block, Grid, Line

_STYLES = {
    "title": "font-weight:bold",
    "good": "color:#1a7f37",
    "warning": "color:#9a6700",
    "bad": "color:#cf222e",
    "dim": "opacity:0.7",
}
_MOST_ROWS = 100


def as_html(blocks: Iterable[Block]) -> str:
    """What the terminal would print, as an HTML fragment in which users' text stays text."""
    parts = (_line(block) if isinstance(block, Line) else _grid(block) for block in blocks)
    # These classes keep Jupyter from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _line(line: Line) -> str:
    return f'<p style="white-space:pre-wrap;margin:0.3em 0;{_STYLES.get(line.tone, "")}">{_text(line.text)}</p>'


def _grid(grid: Grid) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        sides = ("right" if name in grid.numeric else "left" for name in grid.columns)
        pairs = zip(sides, (_text(shortened(printable(cell), 300)) for cell in cells), strict=False)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in pairs) + "</tr>"

    body = "".join(row("td", cells) for cells in grid.rows[:_MOST_ROWS])
    title = _line(Line(grid.title, "title")) if grid.title else ""
    more = _line(Line(f"{len(grid.rows) - _MOST_ROWS} more rows.", "dim")) if len(grid.rows) > _MOST_ROWS else ""
    return f"{title}<table><thead>{row('th', grid.columns)}</thead><tbody>{body}</tbody></table>{more}"


def _text(value: str) -> str:
    return escape(printable(value))
