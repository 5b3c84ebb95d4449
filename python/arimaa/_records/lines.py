"""Bytes to lines of text, however the file was saved."""

from __future__ import annotations

import codecs
import io
import json
from collections.abc import Iterator
from typing import IO, Any

from arimaa._base.errors import ParseError
from arimaa._records.budget import DecompressionBudget

# The longest lines of arimaa.com's archive, which hold a game's whole event log, are far shorter.
MAX_LINE = 2**22
_BLOCK = 2**18


class LongLineError(ParseError):
    """A line is longer than MAX_LINE, as in a file that is not text at all."""


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("arimaa.cp1252", _as_cp1252)


def _texts(stream: IO[Any]) -> Iterator[str]:
    """A stream's text in pieces, with every line ending as a line feed."""
    block, decoder = stream.read(_BLOCK), None
    if isinstance(block, bytes):
        # It tells UTF-8, UTF-16 and UTF-32 apart, with or without a byte order mark.
        decoder = codecs.getincrementaldecoder(json.detect_encoding(block))("arimaa.cp1252")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    while block:
        yield newlines.decode(block)
        block = stream.read(_BLOCK)
    yield newlines.decode(block, final=True)


def read_lines(
    stream: IO[Any], budget: DecompressionBudget | None = None
) -> Iterator[tuple[int, str]]:
    """Numbered lines, without their endings, from a binary or text stream."""
    number = 0
    unfinished = ""
    for text in _texts(stream):
        lines = (unfinished + text).split("\n")
        if budget:
            budget.spend(len(lines) - 1)
        unfinished = lines.pop()
        for line in lines:
            number += 1
            yield number, _checked(line, number)
        _checked(unfinished, number + 1)
    if unfinished:
        yield number + 1, _checked(unfinished, number + 1)


def _checked(line: str, number: int) -> str:
    """A line without a byte order mark. Raises LongLineError."""
    if len(line) > MAX_LINE:
        raise LongLineError(f"a line may have {MAX_LINE:,} characters at most", line=number)
    return line.removeprefix("\ufeff") if number == 1 else line
