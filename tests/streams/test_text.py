"""Bytes to lines of text, also in files that are longer than one block or mix encodings."""

import io

import pytest

import arimaa
from arimaa._streams.text import read_lines

MOVES = str(arimaa.Game.from_board(arimaa.Board.standard()))


def game(name):
    return f'[White "{name}"]\n\n{MOVES}\n'


def names(data):
    return [game.tags["White"] for game in arimaa.read_games(io.BytesIO(data), errors="raise")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "José Muñoz", "“Œuvre” for 5€", "Ægir Þór", "É", "Groß"])
def test_names_read_right_however_late_they_come(monkeypatch, encoding, name):
    monkeypatch.setattr("arimaa._streams.text._BLOCK", 4096)
    assert names(game(name).encode(encoding)) == [name]
    assert names((game("a") * 99 + game(name)).encode(encoding)) == [*["a"] * 99, name]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_no_character_or_line_ending_is_cut_between_blocks(monkeypatch, encoding):
    monkeypatch.setattr("arimaa._streams.text._BLOCK", 1024)
    text = "".join(game("Zoë 李明 😀" + "x" * (length % 9)) for length in range(300))
    data = text.replace("\n", "\r\n").encode(encoding)
    assert list(read_lines(io.BytesIO(data))) == list(enumerate(text.splitlines(), 1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("stray", [b"\xe9", b"\x81", b"\xff", b"\0"])
def test_a_stray_byte_in_a_name_costs_no_game(encoding, stray):
    data = (game("Zoë") + game("a?b") + game("c")).encode(encoding).replace(b"?", stray)
    assert names(data)[2:] == ["c"]


def test_files_of_two_encodings_joined():
    assert names(game("Дмитрий").encode() + game("José").encode("cp1252")) == ["Дмитрий", "José"]
