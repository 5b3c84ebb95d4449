"""Game files as people really save them, and as they should not be."""

import bz2
import csv
import gzip
import io
import os
import random
import tarfile
import warnings
import zipfile

import pytest
from helpers import random_board
from in_process import command

import arimaa
from arimaa import Board, Game, ParseError, read_games
from arimaa._games.reading import read_games_or_positions

GAMES = list(arimaa.self_play(games=3, simulations=0, seed=0, max_turns=8).games())
NAMES = ["Zoë", 'a "quoted", name; too', '"open']
ROWS = [["id", "wusername", "result", "termination", "movelist", "events"]] + [
    [str(i), name, "w", "t", str(game).partition("\n\n")[2].strip().replace("\n", "\\n"), "NULL"]
    for i, (name, game) in enumerate(zip(NAMES, GAMES, strict=True))
]
TEXTS = {
    "archive": "".join("\t".join(row) + "\n" for row in ROWS),
    "list": "".join(f"White: Zoë\n{game}\n" for game in GAMES),
    "bare": "".join(str(game).partition("\n\n")[2] for game in GAMES),
    "pgn": "".join(f'[White "Zoë"]\n{game.pgn()}' for game in GAMES),
}


class Pipe(io.RawIOBase):
    """Cannot seek, and gives a few bytes at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def read(self, size=-1):
        return self.data.read(min(size, 7))


def read(data, **options):
    return list(read_games(io.BytesIO(data), **{"errors": "raise"} | options))


def gzipped(data):
    """Without the time of day, like the other two, so that fuzzing repeats exactly."""
    return gzip.compress(data, mtime=0)


def zipped(data, name="games.txt"):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("__MACOSX/._games.txt"), b"\0\5")
        archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("./games.txt")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return gzipped(file.getvalue())


SAVINGS = {
    **{
        name: lambda text, name=name: text.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1")
    },
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "title": lambda text: f"My best games, 2026\n\n{text}".encode(),
    "indented": lambda text: ("  " + text.replace("\n", " \n  ")).encode(),
    "odd spaces": lambda text: text.replace(" R", "\xa0 R").replace("g E", "g\u2003E").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "gz": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode("utf-16")),
    "tgz": lambda text: tarred(text.encode()),
    "zip": lambda text: zipped(text.encode()),
    "nested": lambda text: zipped(tarred(text.encode()), "games.tgz"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", TEXTS)
def test_however_it_was_saved(kind, saving):
    clean = read(TEXTS[kind].encode())
    assert [game.moves for game in clean] == [game.moves for game in GAMES]
    data = SAVINGS[saving](TEXTS[kind])
    assert read(data) == clean
    if not data.startswith(b"PK"):
        assert list(read_games(Pipe(data), errors="raise")) == clean


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("newline", ["\\n", "\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_archive_from_a_spreadsheet(delimiter, quoting, newline, order):
    rows = [[cell.replace("\\n", newline) for cell in row[::order]] for row in ROWS]
    rows[0] = [name.title() for name in rows[0]]
    csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(
        [*rows, [""] * 6]
    )
    games = read(file.getvalue().encode("utf-8-sig"))
    assert games == read(TEXTS["archive"].encode())
    assert [game.tags["wusername"] for game in games] == NAMES


@pytest.mark.parametrize("kind", TEXTS)
def test_files_joined_together(kind):
    assert read(2 * TEXTS[kind].encode("utf-8-sig")) == 2 * read(TEXTS[kind].encode())


def test_rows_and_lines_that_hold_nothing_are_reported(tmp_path):
    with pytest.raises(ParseError, match="line 5: game Total: the row has neither moves nor"):
        read((TEXTS["archive"] + "Total\t\t\t\t\t3\n").encode())
    short = Board.standard().short()
    (tmp_path / "starts").write_text(f"position\n{short}\noops\n{short}\n")
    failed = command("self-play", "--games", 1, "--out", tmp_path, "--start", tmp_path / "starts")
    assert "line 3: this line holds no position" in failed.stderr


def test_pasted_diagrams():
    board = random_board(3)
    blank = str(board).replace(".", " ")
    for text in (
        blank.replace("\n", "\r\n\t "),
        "\ufeffMy puzzle\n\n" + blank.replace(" ", "\xa0"),
    ):
        assert Board.parse(text) == board
    assert Board.parse(str(board).replace(" ", "  ")) == board


def test_folders_and_open_files(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "a.dat").write_bytes(tarred(TEXTS["pgn"].encode()))
    (tmp_path / "b.txt").write_text(TEXTS["archive"], encoding="utf-8")
    (tmp_path / "empty.txt").touch()
    (tmp_path / "README").write_text("Note: these are games")
    with pytest.warns(UserWarning, match="README: found no games"):
        assert (len(list(reader := read_games(tmp_path))), reader.skipped) == (6, 1)
    with (tmp_path / "b.txt").open(encoding="utf-8") as file:
        assert list(read_games(file)) == list(read_games([str(tmp_path / "b.txt")]))
    with pytest.raises(ParseError, match="README: found no games"):
        list(read_games(tmp_path / "README"))
    with pytest.raises(FileNotFoundError):
        read_games(tmp_path / "nowhere")


def test_a_bad_game_is_reported_and_counted(tmp_path):
    path, lines = tmp_path / "a.zip", TEXTS["archive"].splitlines()
    lines[2] = lines[2].replace("2g ", "2g Ea5n\\n2s ")
    path.write_bytes(zipped("\n".join([*lines, lines[1][:80]]).encode()))
    with pytest.warns(UserWarning, match="skipped") as warned:
        assert [game.tags["id"] for game in read_games(path)] == ["0", "2"]
    assert [str(warning.message) for warning in warned] == [
        f"skipped {path}/games.txt, line 3: game 1: move 2g Ea5n: there is no piece on a5",
        f"skipped {path}/games.txt, line 5: game 0: the row has 5 fields, and the header 6",
    ]
    with pytest.raises(ParseError) as caught:
        arimaa.Dataset.from_games(read_games(path, errors="raise"))
    assert (caught.value.file, caught.value.line) == (f"{path}/games.txt", 3)
    assert caught.value.dataset.num_games == 1
    assert "skipped 2 that do not" in command("import", path, "--out", tmp_path / "data").stdout


@pytest.mark.parametrize("pack", [gzipped, tarred, zipped])
def test_damaged_compression(pack):
    data = pack(TEXTS["archive"].encode())
    for damaged in (data[:-30], data[:-6], data[:200] + bytes(20) + data[220:]):
        with warnings.catch_warnings(action="ignore"), pytest.raises(ParseError, match="<stream>"):
            read(damaged, errors="skip")


class Endless(io.RawIOBase):
    def __init__(self, first, again):
        self.next, self.again, self.given = gzip.compress(first), gzip.compress(again * 2**16), 0

    def read(self, size=-1):
        self.given += len(self.next) < size
        assert self.given < 2000, "the reader never gave up"
        data, self.next = self.next[:size], self.next[size:] or self.again
        return data


@pytest.mark.parametrize(
    ("first", "again", "reason"),
    [
        (b"", b"x", "a line may have 4,194,304 characters"),
        (b"id\tmovelist\n1\t", b"2g Ee2n ", "a line may have"),
        (b"1g ", b"2g Ee2n\n", "a game may have 100,000 moves"),
        (b"1g ", b"\n", "a game may have"),
        (b'id,movelist\n1,"', b"2g Ee2n\n", "a quoted field does not end"),
    ],
)
def test_limits(monkeypatch, first, again, reason):
    monkeypatch.setattr("arimaa._formats.game_text.MAX_GAME_LINES", 30_000)
    with pytest.raises(ParseError, match=reason):
        list(read_games(Endless(first, again)))


def test_the_limit_on_moves_holds_within_a_line():
    with pytest.raises(ParseError, match="a game may have 100,000 moves"):
        read(b"id\tmovelist\n1\t" + b"2g Ee2n " * 100_001, errors="skip")


def mutated(rng, data):
    pieces = [
        b"takeback",
        b"pass",
        b"1g",
        b"4294967295s",
        b"\n",
        b"\t",
        b'"',
        b"|",
        b"[",
        b"\xff",
        b"c3x",
        *(bytes([sign]) for sign in b"{}()]!?$\\="),
        b"-=+=-",
        b"%13",
        b"\\n",
    ]
    for _ in range(rng.choice([1, 1, 2, 6])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        put = rng.choice(
            [
                rng.choice(pieces),
                data[other : other + rng.choice([1, 5, 40])],
                rng.randbytes(1),
                b"",
            ]
        )
        data = data[:at] + put + data[at + rng.choice([0, 1, len(put), 5]) :]
    return data


def test_fuzzing_gives_only_results_or_our_own_errors():
    """Set FUZZ_CASES for a longer run."""
    rng, parsed = random.Random(0), 0
    boards = [random_board(seed) for seed in range(30)]
    annotated = [
        "Chat: -=+=-\nhello\n-=+=-\n\n{a \\} b}\n"
        "1g Ra1 ! {c\nd}\n(\n1g Rb1 (1g Rc1 $3)\n)\n1s ra8\n*",
        '1g Rb5 Dc4\n1s rg6 ch4\n2g pass\n2s rg6s "e"\n'
        " [ 2s ch4s 3g Rb5n ]\n3g Dc4e\n(\n3s rg5s\n)",
        '[ResultCode "i"]\n1g Ra1\n1s ra8\n2g Ra1s\n0-1',
    ]
    state = "wplayer=a\nmoves=1g Ra1%131s ra8%132g\n--END--\n"
    files = [text.encode() for text in (*TEXTS.values(), *annotated, state)]
    samples = [
        (Board.parse, [text(board).encode() for board in boards for text in (str, repr)]),
        (arimaa.Move.parse, [str(move).encode() for move in GAMES[0].moves]),
        (Game.parse, [write(game).encode() for game in GAMES for write in (str, Game.pgn)]),
        (Game.parse, [text.encode() for text in annotated]),
        (read, files + [pack(file) for file in files for pack in (gzipped, tarred, zipped)]),
    ]
    cases = int(os.environ.get("FUZZ_CASES", 5_000))
    for _ in range(cases):
        parse, seeds = rng.choice(samples)
        data = mutated(rng, rng.choice(seeds))
        try:
            result = parse(data if parse is read else data.decode(errors="replace"))
        except ParseError:
            continue
        parsed += 1
        for value in result if parse is read else [result]:
            assert str(type(value).parse(str(value))) == str(value), data
    assert cases / 20 < parsed < cases * 0.9


ONE = TEXTS["bare"].partition("\n1g")[0] + "\n"
HALVES = ONE.partition("3g")[0], "3g" + ONE.partition("3g")[2]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        (f"Game 1\n{ONE}\nGame 2\n{ONE}\nThe end\n", [{}, {}]),
        (f"{ONE}\nSource: a book\nhttps://example.org/a1\n", [{"Source": "a book"}]),
        (f"{ONE}Result: 1-0\n", [{"Result": "1-0"}]),
        (f"{ONE}\nEvent: b\n{ONE}", [{}, {"Event": "b"}]),
    ],
)
def test_text_around_games(text, tags):
    games = read(text.encode())
    assert [game.tags for game in games] == tags
    assert {game.moves for game in games} == {GAMES[0].moves}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{ONE}Result: 1-0\n\n{ONE}Result: 0-1\n", "Result before this line may belong to either"),
        ("Note: x\n".join(HALVES), "Note before this line may belong to either"),
        ("\nwell played\n".join(HALVES), 'line 6: move 2s: "well" is not a step'),
        ('[White "a"]\n' + ONE.replace("g ", "g:") + "1-0", "where a move's label"),
        (f'[White "a"]\n[Date \u201c2026.01.01\u201d]\n{ONE}', "line 2: a PGN tag is written"),
        (f'[Result "1/2-1/2"]\n{ONE}1-0', "says 1/2-1/2, but the moves end with 1-0"),
        (ONE.replace("3g", "4g"), "move 3g should come here"),
    ],
)
def test_unclear_text_is_never_guessed_at(text, reason):
    with pytest.raises(ParseError, match=reason):
        next(read_games(io.StringIO(text), errors="raise"))


def test_a_zip_member_without_a_name():
    assert len(read(zipped(ONE.encode(), "\0"))) == 1


def test_joined_and_damaged_tar_files():
    one = tarred(ONE.encode())
    assert len(read(one + one)) == 2
    plain = bytearray(gzip.decompress(one + one))
    plain[len(plain) // 2 + 3] ^= 1
    for damaged in (plain, plain[: len(plain) // 2 + 99]):
        with pytest.raises(ParseError, match="tar file is damaged"):
            read(damaged, errors="skip")


@pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")
def test_linked_folders(tmp_path):
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
    (tmp_path / "there" / "game").write_text(ONE)
    (tmp_path / "here" / "link").symlink_to(tmp_path / "there")
    (tmp_path / "there" / "back").symlink_to(tmp_path / "here")
    assert len(list(read_games(tmp_path / "here"))) == 1


def test_every_position_in_a_start_file_counts(tmp_path):
    short = Board.standard().short()
    (tmp_path / "a").write_text(f"# {short}\nPuzzle #2\t{short} # {short}\n{short}, {short}\n")
    assert read_games_or_positions(str(tmp_path / "a")) == [Board.standard()] * 3


def test_a_long_quoted_field_leaves_the_csv_limit_alone():
    limit = csv.field_size_limit()
    events = "x" * (limit + 1)
    (game,) = read(f'movelist,events\n{ROWS[1][4]},"{events}"\n'.encode())
    assert (game.tags["events"], csv.field_size_limit()) == (events, limit)
