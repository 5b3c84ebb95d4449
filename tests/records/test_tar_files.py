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
