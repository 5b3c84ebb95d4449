"""Bytes to lines of text, however the file was saved."""

from __future__ import annotations

import codecs
import io
import json
from collections.abc import Iterator
from typing import IO, Any

from arimaa._base.errors import ParseError

# The longest lines of arimaa.com's archive, which hold a game's whole event log, are far shorter.
MAX_LINE = 2**22
_BLOCK = 2**16


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("arimaa.cp1252", _as_cp1252)


def _texts(stream: IO[Any]) -> Iterator[str]:
    """A stream's text in pieces, with no byte order mark, and a line feed for each line ending."""
    block, decoder = stream.read(_BLOCK), None
    if isinstance(block, bytes):
        # `detect_encoding` tells UTF-8, UTF-16 and UTF-32 apart, with or without a byte order mark.
        decoder = codecs.getincrementaldecoder(json.detect_encoding(block))("arimaa.cp1252")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    yield newlines.decode(block).removeprefix("\ufeff")
    while block:
        block = stream.read(_BLOCK)
        yield newlines.decode(block, final=not block)


def read_lines(stream: IO[Any]) -> Iterator[tuple[int, str]]:
    """Numbered lines, without their endings, from a binary or text stream."""
    number, unfinished = 1, ""
    for text in _texts(stream):
        *lines, unfinished = (unfinished + text).split("\n")
        # Only the first can be longer than a block.
        if len(lines[0] if lines else unfinished) > MAX_LINE:
            raise ParseError(f"a line may have {MAX_LINE:,} characters at most", line=number)
        yield from enumerate(lines, number)
        number += len(lines)
    if unfinished:
        yield number, unfinished
