"""Bytes to lines of text, however the file was saved."""

from __future__ import annotations

import codecs
import io
import math
from collections.abc import Iterator
from typing import IO, Any

import charset_normalizer

from arimaa._base.errors import ParseError
from arimaa._records.budget import DecompressionBudget

# The longest lines of arimaa.com's archive, which hold a game's whole event log, are far shorter.
MAX_LINE = 2**22
_BLOCK = 2**18
# The encodings that a file may have. Latin-1 takes any bytes, so one of them always fits.
_ENCODINGS = ["ascii", "utf_8", "cp1252", "latin_1"]
_ENCODINGS += ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
# How UTF-8's byte order mark reads in a file that also has a byte of another encoding.
_MISREAD_BOM = codecs.BOM_UTF8.decode("cp1252")


class LongLineError(ParseError):
    """A line is longer than MAX_LINE, as in a file that is not text at all."""


def decode(block: bytes) -> str:
    """Text from bytes in any common encoding."""
    # The default threshold would reject some move lists and diagrams as too unlike prose.
    matches = charset_normalizer.from_bytes(
        block, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return str(matches.best())


def _blocks(stream: IO[Any]) -> Iterator[Any]:
    """A stream in pieces that can each be decoded alone.

    A piece ends in four ASCII bytes, so no character is cut in two. A short last piece is joined
    to the one before it, as a few bytes do not show their encoding.
    """
    block = stream.read(_BLOCK)
    while more := stream.read(_BLOCK):
        if len(more) == _BLOCK and (block[-4:].isascii() or len(block) > MAX_LINE):
            yield block
            block = more
        else:
            block += more
    yield block


def _texts(stream: IO[Any]) -> Iterator[str]:
    """A stream's text in pieces, with every line ending as a line feed."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for block in _blocks(stream):
        yield newlines.decode(block if isinstance(block, str) else decode(block))
    yield newlines.decode("", final=True)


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
    line = line.removeprefix(_MISREAD_BOM)
    return line.removeprefix("\ufeff") if number == 1 else line
