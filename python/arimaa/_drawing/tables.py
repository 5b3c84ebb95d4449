"""Short HTML summaries for notebooks. They are static, and users' text in them stays text."""

from __future__ import annotations

import html
from collections.abc import Container, Iterable, Mapping, Sequence


def printable(text: str) -> str:
    """The text without lone surrogates, which cannot be sent to a browser."""
    return text.encode(errors="replace").decode()


def one_line(text: str) -> str:
    """Users' text without the line breaks and escape codes that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _text(value: object, max_length: int = 200) -> str:
    """A value as escaped and shortened HTML.

    It is put in a code element, where notebooks do not take dollar signs for formulas.
    """
    text = printable(str(value))
    text = text if len(text) <= max_length else text[: max_length - 1] + "\u2026"
    style = "background:none;color:inherit;font:inherit;padding:0;white-space:inherit"
    return f'<code style="{style}">{html.escape(text)}</code>'


def _titled(title: str, body: str, note: str) -> str:
    """A table between its title and a note. On a narrow page the table scrolls sideways."""
    table = f'<table style="margin:4px 0;table-layout:auto">{body}</table>' if body else ""
    style = "font-size:12px;white-space:pre-line"
    below = f'<div style="{style}">{_text(note, 400)}</div>' if note else ""
    return (
        f'<div style="max-width:100%"><b>{_text(title)}</b>'
        f'<div style="overflow-x:auto">{table}</div>{below}</div>'
    )


def table(title: str, rows: Iterable[tuple[object, object]], note: str = "") -> str:
    """A table of two columns: a label and a value in each row. A value may have several lines."""
    style = "text-align:left;vertical-align:top;padding:2px 8px;white-space:"
    body = "".join(
        f'<tr><th style="{style}nowrap">{_text(label, 30)}</th>'
        f'<td style="{style}pre-line">{_text(value)}</td></tr>'
        for label, value in rows
    )
    return _titled(title, body, note)


def grid(
    title: str,
    head: Iterable[object],
    rows: Iterable[Iterable[object]],
    words: Container[int],
    note: str = "",
) -> str:
    """A table with a header row. The columns `words` wrap and are aligned left, the rest right."""

    def cell(tag: str, column: int, value: object) -> str:
        layout = "text-align:left" if column in words else "text-align:right;white-space:nowrap"
        return f'<{tag} style="{layout};padding:2px 6px">{_text(value)}</{tag}>'

    def line(tag: str, values: Iterable[object]) -> str:
        return f"<tr>{''.join(cell(tag, *each) for each in enumerate(values))}</tr>"

    body = f"<thead>{line('th', head)}</thead><tbody>{''.join(line('td', r) for r in rows)}</tbody>"
    return _titled(title, body, note)


def counted(count: int, noun: str) -> str:
    """A number with its noun, such as "1 game" or "1,024 games"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shares(counts: Mapping[str, int]) -> str:
    """Counts with their shares, as in "gold 3 (60.0%), silver 2 (40.0%)"."""
    return ", ".join(f"{name} {n:,} ({n / sum(counts.values()):.1%})" for name, n in counts.items())


def beside(image: str, summary: str) -> str:
    """An image with a summary to its right, or below it on a narrow page."""
    picture = f'<div style="margin-right:16px">{image}</div>'
    text = f'<div style="flex:1 1 300px;min-width:0">{summary}</div>'
    return f'<div style="display:flex;flex-wrap:wrap">{picture}{text}</div>'


def text_grid(rows: Sequence[Sequence[str]], words: Container[int]) -> list[str]:
    """The lines of a table for a terminal. The columns `words` are aligned left, the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = [f"{'<' if i in words else '>'}{width}" for i, width in enumerate(widths)]
    return ["  ".join(map(format, row, styles)).rstrip() for row in rows]
