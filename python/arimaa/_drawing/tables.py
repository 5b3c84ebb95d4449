"""Short HTML summaries for notebooks. They are static, and users' text in them stays text."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping


def _text(value: object, max_length: int = 90) -> str:
    """A value as escaped and shortened HTML.

    It is put in a code element, where notebooks do not take dollar signs for formulas.
    """
    text = str(value).encode(errors="replace").decode()
    text = text if len(text) <= max_length else text[: max_length - 1] + "\u2026"
    return f'<code style="background:none;font:inherit;padding:0">{html.escape(text)}</code>'


def table(title: str, rows: Iterable[tuple[object, object]]) -> str:
    """A table of two columns: a label and a value in each row."""
    cell = 'style="text-align:left;padding:2px 8px"'
    body = "".join(
        f"<tr><th {cell}>{_text(a, 30)}</th><td {cell}>{_text(b)}</td></tr>" for a, b in rows
    )
    return f'<div><b>{_text(title, 200)}</b><table style="margin:4px 0">{body}</table></div>'


def grid(title: str, head: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """A table with a header row. The second column, of names, is aligned left; the rest right."""

    def cell(tag: str, column: int, value: object) -> str:
        style = (
            f"text-align:{'left' if column == 1 else 'right'};padding:2px 8px;white-space:nowrap"
        )
        return f'<{tag} style="{style}">{_text(value)}</{tag}>'

    def line(tag: str, values: Iterable[object]) -> str:
        return f"<tr>{''.join(cell(tag, *each) for each in enumerate(values))}</tr>"

    body = f"<thead>{line('th', head)}</thead><tbody>{''.join(line('td', r) for r in rows)}</tbody>"
    return f'<div><b>{_text(title, 200)}</b><table style="margin:4px 0">{body}</table></div>'


def shares(counts: Mapping[str, int]) -> str:
    """Counts as percentages, as in "gold 60%, silver 40%"."""
    return ", ".join(f"{name} {count / sum(counts.values()):.0%}" for name, count in counts.items())


def beside(image: str, summary: str) -> str:
    """An image with a summary to its right, or below it on a narrow page."""
    picture = f'<div style="margin-right:16px">{image}</div>'
    return f'<div style="display:flex;flex-wrap:wrap">{picture}{summary}</div>'
