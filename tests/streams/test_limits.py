"""Small files that unpack to a great deal, or invite quadratic work."""

import bz2
import gzip
import io
import multiprocessing
import os
import random
import sys
import tarfile
import warnings
import zipfile

import pytest

import arimaa
from arimaa._games.reading import read_games_or_positions
from arimaa._streams import sources

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="limits resources as Linux does"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
GAME = str(arimaa.Game.from_board(arimaa.Board.standard())).encode()
HEADER = b"id\tmovelist\n"


def gigabyte(head, filler):
    return gzip.compress(head) + gzip.compress(filler * max(2**20 // len(filler), 1)) * 1024


def tar_header(kind, size, name="a"):
    info = tarfile.TarInfo(name)
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


def sparse_header():
    info = tarfile.TarInfo("a")
    info.pax_headers = {"GNU.sparse.major": "1", "GNU.sparse.minor": "0"}
    return info.tobuf(tarfile.PAX_FORMAT) + b"999999999\n"


def zipped(data, method):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("a", data)
    return file.getvalue()


def zipped_bzip2():
    """Half a gigabyte of zeros."""
    data = bytearray(zipped(bz2.compress(bytes(2**20)) * 512, zipfile.ZIP_STORED))
    directory = data.rindex(b"PK\1\2")
    data[8] = data[directory + 10] = zipfile.ZIP_BZIP2
    data[directory + 24 : directory + 28] = (2**29).to_bytes(4, "little")
    return bytes(data)


UNPACKS = "it unpacks to more than"
FILES = {
    "a long tar name": (lambda: gigabyte(tar_header(b"L", 2**31), b"\0"), "a tar header may have"),
    "a long pax header": (lambda: gigabyte(tar_header(b"x", 2**31), b"1"), "a tar header may have"),
    "a chain of tar names": (lambda: gigabyte(b"", tar_header(b"L", 0)), UNPACKS),
    "a sparse tar member": (lambda: gigabyte(tar_header(b"S", 0), b"\1"), "sparse member"),
    "an endless sparse map": (lambda: gigabyte(sparse_header(), b"1\n"), "sparse member"),
    "a negative tar size": (lambda: tar_header(b"0", -512) * 3, "tar file is damaged"),
    "tar padding": (lambda: gigabyte(tar_header(b"0", 0), b"\0"), UNPACKS),
    "empty tar members": (lambda: gigabyte(b"", tar_header(b"0", 0)), UNPACKS),
    "a hidden tar member": (lambda: gigabyte(tar_header(b"0", 2**30, ".a"), b"\0"), UNPACKS),
    "bzip2 in a zip": (zipped_bzip2, "compressed with bzip2"),
    "blank lines in a table": (lambda: gigabyte(HEADER, b"\n"), UNPACKS),
    "blank lines of an old Mac": (lambda: gigabyte(HEADER, b"\r"), UNPACKS),
    "variations": (
        lambda: gigabyte(b"", GAME + b"2g Ee2n" + b"(2g Md2n)" * 2000 + b"\n\n"),
        UNPACKS,
    ),
    "wide blank lines": (lambda: gigabyte(HEADER, b"\t" * 99_999 + b"\n"), UNPACKS),
    "bad rows": (lambda: gigabyte(HEADER, b"x\n"), UNPACKS),
    "empty comments": (lambda: gigabyte(b"", GAME + b"{}" * 200_000 + b"\n\n"), UNPACKS),
    "annotated nonsense": (lambda: gigabyte(b"", GAME + b"! 2g" + b" ab" * 10**6 + b"\n"), UNPACKS),
    "blank lines after a game": (lambda: gigabyte(GAME, b"\n"), "a game may have"),
    "a spreadsheet's empty rows": (
        lambda: gzip.compress(HEADER + (b"\t" * 28 + b"\r\n") * 2**20),
        "0 read",
    ),
}


def read_within_limits(reader, path, answer):
    """The limits are generous, and far below what an unguarded reader takes."""
    import resource

    with open("/proc/self/statm") as memory:
        size = int(memory.read().split()[0]) * resource.getpagesize() + (300 << 20)
    resource.setrlimit(resource.RLIMIT_AS, (size, size))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    warnings.simplefilter("ignore")
    try:
        answer.send(f"{len(list(reader(str(path))))} read")
    except arimaa.ParseError as error:
        answer.send(str(error))


def read(tmp_path, data, reader=arimaa.read_games):
    """What a child process, which is killed past its limits, makes of the file."""
    (tmp_path / "file").write_bytes(data)
    answers, answer = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(
        target=read_within_limits, args=(reader, tmp_path / "file", answer)
    )
    child.start()
    child.join()
    assert child.exitcode == 0
    return answers.recv()


@pytest.mark.parametrize("name", FILES)
def test_a_small_file_gets_an_answer(tmp_path, monkeypatch, name):
    """Set FULL_CAP=1 to have every endless file reach the real cap."""
    make, answer = FILES[name]
    if answer == UNPACKS and not os.environ.get("FULL_CAP"):
        monkeypatch.setattr(sources, "_CAP", sources._CAP // 16)
    assert answer in read(tmp_path, make())


def test_a_tag_that_is_repeated(tmp_path):
    assert read(tmp_path, b'[Event "%s"]\n' % (b"x" * 200) * 70_000 + GAME) == "1 read"
    game = arimaa.Game.parse("Event: a\nSite: b\nEvent: c\n" + GAME.decode() + "1-0")
    assert game.tags == {"Event": "a\nc", "Site": "b", "Result": "1-0"}


@pytest.mark.parametrize("character", [b"]", b"] ", b"[", b" ", b"g[", b"1"])
def test_a_long_line_in_a_file_of_positions(tmp_path, character):
    assert "file" in read(tmp_path, character * 10**6, read_games_or_positions)


def test_games_raise_the_cap(monkeypatch):
    monkeypatch.setattr(sources, "_CAP", 2**21)
    assert len(list(arimaa.read_games(io.BytesIO(gzip.compress(GAME * 20_000))))) == 20_000


def test_what_does_not_compress_is_never_past_the_cap(monkeypatch):
    monkeypatch.setattr(sources, "_CAP", 2**16)
    photo = tar_header(b"0", 2**20, ".photo") + random.Random(0).randbytes(2**20)
    data = gzip.compress(photo + tar_header(b"0", 512) + GAME.ljust(512) + bytes(1024))
    assert len(list(arimaa.read_games(io.BytesIO(data), errors="raise"))) == 1
