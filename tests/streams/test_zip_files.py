"""Members of zip files."""

import gzip
import io
import zipfile

import pytest

import arimaa

GAME = str(arimaa.Game.from_board(arimaa.Board.standard())).encode()


def zipped(data, method):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("a", data)
    return file.getvalue()


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_members_read_and_are_checked(method):
    for data in (zipped(GAME * 999, method), zipped(zipped(GAME * 999, method), method)):
        assert len(list(arimaa.read_games(io.BytesIO(data), errors="raise"))) == 999
    wrong = bytearray(zipped(GAME, method))
    wrong[wrong.rindex(b"PK\1\2") + 16] ^= 1
    with pytest.raises(arimaa.ParseError, match=r"damaged.*CRC"):
        list(arimaa.read_games(io.BytesIO(wrong)))


@pytest.mark.parametrize(
    ("method", "name"), [(zipfile.ZIP_BZIP2, "bzip2"), (zipfile.ZIP_LZMA, "LZMA")]
)
def test_methods_without_a_bound_are_refused(method, name):
    with pytest.raises(arimaa.ParseError, match=f"a is compressed with {name}.*unpack it first"):
        list(arimaa.read_games(io.BytesIO(zipped(GAME, method))))


def test_a_nested_zip_is_charged(monkeypatch):
    monkeypatch.setattr("arimaa._streams.sources._CAP", 2**18)
    inner = zipped(GAME, zipfile.ZIP_STORED)
    padded = zipped(inner[:4] + bytes(2**23) + inner, zipfile.ZIP_DEFLATED)
    with pytest.raises(arimaa.ParseError, match="it unpacks to more than"):
        list(arimaa.read_games(io.BytesIO(padded)))


def test_a_zip_that_cannot_seek_is_held_in_memory(monkeypatch):
    data = gzip.compress(zipped(GAME * 9, zipfile.ZIP_STORED))
    assert len(list(arimaa.read_games(io.BytesIO(data), errors="raise"))) == 9
    monkeypatch.setattr("arimaa._streams.sources._MAX_BUFFER", 1000)
    with pytest.raises(arimaa.ParseError, match="save it as a file first"):
        list(arimaa.read_games(io.BytesIO(data)))
