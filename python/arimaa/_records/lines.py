"""Bytes to lines of text, however the file was saved."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from arimaa._base.errors import ParseError
from arimaa._records.patience import Patience

# The longest lines of the archive, which hold a game's whole event log, are far shorter.
MAX_LINE = 2**22
_CHUNK = 2**16

# What Windows means by each byte, and Latin-1 for the five that it leaves undefined.
_WINDOWS = [bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)]


class LongLineError(ParseError):
    """As in a file that is no text at all."""


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _WINDOWS[error.object[error.start]], error.start + 1


codecs.register_error("arimaa.windows", _as_windows)


def _decoder(head: bytes) -> codecs.IncrementalDecoder:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif (odd := head[1:64:2].count(0)) != (even := head[0:64:2].count(0)) and odd + even > 3:
        encoding = "utf-16-le" if odd > even else "utf-16-be"
    else:
        # The archive mixes encodings, so the choice is made afresh at each byte.
        return codecs.getincrementaldecoder("utf-8-sig")("arimaa.windows")
    return codecs.getincrementaldecoder(encoding)("replace")


def _chunks(stream: IO[Any]) -> Iterator[str]:
    chunk = stream.read(_CHUNK)
    if isinstance(chunk, str):
        yield chunk.removeprefix("\ufeff")
        yield from iter(partial(stream.read, _CHUNK), "")
        return
    decoder = _decoder(chunk)
    while chunk:
        yield decoder.decode(chunk)
        chunk = stream.read(_CHUNK)
    yield decoder.decode(b"", final=True)


def read_lines(stream: IO[Any], patience: Patience | None = None) -> Iterator[tuple[int, str]]:
    """Numbered lines without their endings, from a binary or text stream."""
    number, rest, after_return = 0, "", False
    for chunk in filter(None, _chunks(stream)):
        text = chunk.removeprefix("\n") if after_return else chunk
        after_return = text.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        first, *others = text.split("\n")
        rest += first
        if patience:
            patience.spend(len(others))
        if len(rest) > MAX_LINE:
            raise LongLineError(f"a line may have {MAX_LINE:,} characters at most", line=number + 1)
        for line in others:
            number += 1
            yield number, rest
            rest = line
    if rest:
        yield number + 1, rest
