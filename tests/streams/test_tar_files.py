"""Members of tar files."""

import io
import tarfile

import pytest

import arimaa

GAME = str(arimaa.Game.from_board(arimaa.Board.standard())).encode()


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_only_visible_regular_files_are_read(layout):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=layout, pax_headers={"a": "b"}) as archive:
        for name, kind, data in [
            ("folder", tarfile.DIRTYPE, b""),
            ("folder/" + "long" * 1000, tarfile.REGTYPE, GAME),
            ("link", tarfile.SYMTYPE, b""),
            (".hidden", tarfile.REGTYPE, GAME * 9),
            ("label", b"V", GAME),
            ("empty", tarfile.REGTYPE, b""),
            ("whole blocks", tarfile.REGTYPE, GAME.ljust(1024)),
            ("last", tarfile.REGTYPE, GAME * 2),
        ]:
            member = tarfile.TarInfo(name)
            member.type, member.size = kind, len(data)
            archive.addfile(member, io.BytesIO(data))
    file.seek(0)
    assert len(list(arimaa.read_games(file, errors="raise"))) == 4


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT])
def test_a_long_name_is_that_of_its_own_member(layout):
    names = ["\xe9" * 60 + "/" + "b" * 90, "short", "c" * 120 + "/.hidden"]
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=layout) as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = 5
            archive.addfile(member, io.BytesIO(b"hello"))
    with pytest.warns(UserWarning, match="found no games") as warned:
        list(arimaa.read_games(io.BytesIO(file.getvalue())))
    places = [str(each.message).partition(":")[0] for each in warned]
    assert places == [f"skipped <stream>/{name}" for name in names[:2]]


def test_a_size_in_a_pax_header_counts():
    """That is where a member of 8 GB or more has it."""
    member = tarfile.TarInfo("a")
    member.pax_headers = {"size": str(len(GAME))}
    data = member.tobuf(tarfile.PAX_FORMAT) + GAME.ljust(1024, b"\0")
    assert len(list(arimaa.read_games(io.BytesIO(data), errors="raise"))) == 1


def test_a_file_that_is_cut_anywhere_is_refused():
    member = tarfile.TarInfo("a" * 200)
    member.size = len(GAME)
    data = (member.tobuf() + GAME.ljust(512, b"\0")) * 2
    for end in range(512, len(data) + 1, 128):
        with pytest.raises(arimaa.ParseError, match="tar file is damaged or cut short"):
            list(arimaa.read_games(io.BytesIO(data[:end])))
