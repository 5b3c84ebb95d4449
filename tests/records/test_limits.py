"""Small files that unpack to a great deal, or invite quadratic work."""

import bz2
import gzip
import io
import subprocess
import sys
import tarfile
import zipfile

import pytest

import arimaa

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits resources as Linux does")
GAME = str(arimaa.Game.from_board(arimaa.Board.standard())).encode()
HEADER = b"id\tmovelist\n"

# The limits are generous, and far below what each file once took. Past them the child is killed.
READER = """
import resource, sys, warnings, arimaa
from arimaa._records.inputs import read_games_or_positions
from arimaa._records import archive, reading, sources
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (300 << 20)
resource.setrlimit(resource.RLIMIT_AS, (size, size))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
warnings.simplefilter("ignore")
try:
    read = read_games_or_positions if sys.argv[2] else arimaa.read_games
    print(len(list(read(sys.argv[1]))), "read")
except arimaa.ParseError as error:
    print(error)
"""


def gigabyte(head, filler):
    return gzip.compress(head) + gzip.compress(filler * (2**24 // len(filler))) * 64


def tar_header(kind, size, name="a"):
    info = tarfile.TarInfo(name)
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


def zipped(data, method):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("a", data)
    return file.getvalue()


def zipped_bzip2():
    """Half a gigabyte of zeros."""
    data = bytearray(zipped(bz2.compress(bytes(2**24)) * 32, zipfile.ZIP_STORED))
    directory = data.rindex(b"PK\1\2")
    data[8] = data[directory + 10] = zipfile.ZIP_BZIP2
    data[directory + 24 : directory + 28] = (2**29).to_bytes(4, "little")
    return bytes(data)


UNPACKS = "it unpacks to more than"
FILES = {
    "a long tar name": (lambda: gigabyte(tar_header(b"L", 2**31), b"\0"), "a tar header may have"),
    "a long pax header": (lambda: gigabyte(tar_header(b"x", 2**31), b"1"), "a tar header may have"),
    "a chain of tar names": (lambda: gigabyte(b"", tar_header(b"L", 0)), "too much memory"),
    "a sparse tar member": (lambda: gigabyte(tar_header(b"S", 0), b"\1"), "sparse member"),
    "tar padding": (lambda: gigabyte(tar_header(b"0", 0), b"\0"), UNPACKS),
    "empty tar members": (lambda: gigabyte(b"", tar_header(b"0", 0)), UNPACKS),
    "a hidden tar member": (lambda: gigabyte(tar_header(b"0", 2**30, ".a"), b"\0"), UNPACKS),
    "bzip2 in a zip": (zipped_bzip2, "0 read"),
    "blank lines in a table": (lambda: gigabyte(HEADER, b"\n"), UNPACKS),
    "wide blank lines": (lambda: gigabyte(HEADER, b"\t" * 99_999 + b"\n"), UNPACKS),
    "bad rows": (lambda: gigabyte(HEADER, b"x\n"), UNPACKS),
    "empty comments": (lambda: gigabyte(b"", GAME + b"{}" * 200_000 + b"\n\n"), UNPACKS),
    "annotated nonsense": (lambda: gigabyte(b"", GAME + b"! 2g" + b" ab" * 10**6 + b"\n"), UNPACKS),
    "blank lines after a game": (lambda: gigabyte(GAME, b"\n"), "a game may have"),
    "a spreadsheet's empty rows": (lambda: gzip.compress(HEADER + b"\t\n" * 2**20), "0 read"),
}


def read(tmp_path, data, positions=""):
    (tmp_path / "file").write_bytes(data)
    line = [sys.executable, "-c", READER, tmp_path / "file", positions]
    return subprocess.check_output(line, text=True)


@pytest.mark.parametrize("name", FILES)
def test_a_small_file_gets_an_answer(tmp_path, name):
    make, answer = FILES[name]
    assert answer in read(tmp_path, make())


def test_a_tag_that_is_repeated(tmp_path):
    assert read(tmp_path, b'[Event "%s"]\n' % (b"x" * 40) * 290_000 + GAME) == "1 read\n"
    game = arimaa.Game.parse("Event: a\nSite: b\nEvent: c\n" + GAME.decode() + "1-0")
    assert game.tags == {"Event": "a\nc", "Site": "b", "Result": "1-0"}


@pytest.mark.parametrize("character", [b"]", b"] ", b"[", b" ", b"g[", b"1"])
def test_a_long_line_in_a_file_of_positions(tmp_path, character):
    assert "file" in read(tmp_path, character * 10**6, "positions")


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_every_kind_of_zip_member_reads_and_is_checked(method):
    for data in (zipped(GAME * 999, method), zipped(zipped(GAME * 999, method), method)):
        assert len(list(arimaa.read_games(io.BytesIO(data), errors="raise"))) == 999
    wrong = bytearray(zipped(GAME, method))
    wrong[wrong.rindex(b"PK\1\2") + 16] ^= 1
    with pytest.raises(arimaa.ParseError, match="checksum"):
        list(arimaa.read_games(io.BytesIO(wrong)))


def test_games_earn_patience(monkeypatch):
    monkeypatch.setattr("arimaa._records.patience._AT_FIRST", 10_000)
    assert len(list(arimaa.read_games(io.BytesIO(gzip.compress(GAME * 20_000))))) == 20_000
