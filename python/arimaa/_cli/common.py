"""Arguments and output that several commands share."""

from __future__ import annotations

import io
import os
import string
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arimaa._base.files import check_ending, replacing
from arimaa._core import Board
from arimaa._data.dataset import Dataset
from arimaa._formats.positions import is_piece_list
from arimaa._games.game import Game
from arimaa._games.reading import read_games_or_positions
from arimaa._mcts.options import MAX_TURNS

_SECONDS_IN = {"": 1, "s": 1, "sec": 1, "ms": 0.001, "m": 60, "min": 60}


def seconds(text: str) -> float:
    """A time as people type it: 1.5, 2s, 500ms or 1m."""
    number = text.strip().lower().rstrip(string.ascii_lowercase)
    if (unit := text.strip().lower()[len(number) :]) not in _SECONDS_IN:
        raise ValueError(unit)
    return float(number) * _SECONDS_IN[unit]


def add_game_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="default: a fresh one")
    start = "positions to begin from, or games to go on with; - is standard input"
    add("--start", metavar="FILE", help=start)
    limit = "then score decides (default: %(default)s)"
    add("--max-turns", type=int, default=MAX_TURNS, metavar="N", help=limit)


def add_resume_argument(parser: ArgumentParser) -> None:
    vouch = "say that what cannot be known, such as your own player, is the same as in --out"
    parser.add_argument("--resume", action="store_true", help=vouch)


def holds(folder: str, data: Dataset) -> str:
    return f"{folder} holds {data.num_games:,} games in {len(data):,} rows"


def read_input(name: str) -> list[Board] | list[Game]:
    """The games or positions in a file, or the position that is typed in place of its name."""
    if ("[" in name or is_piece_list(name)) and not os.path.exists(name):
        return [Board.parse(name)]
    return read_games_or_positions(name)


def starts(args: Namespace) -> list[Board] | None:
    """The boards of `--start`."""
    if args.start is None:
        return None
    items = read_games_or_positions(args.start)
    boards = [item.board() if isinstance(item, Game) else item for item in items]
    for number, board in enumerate(boards, 1):
        if outcome := board.outcome():
            kind = "game" if isinstance(items[0], Game) else "position"
            raise ValueError(
                f"{args.start}: no game can begin from {kind} {number}, in which {outcome}"
            )
    return boards


def check_target(path: str | None) -> None:
    if path is not None and os.path.isdir(path):
        raise IsADirectoryError(f"{path} is a folder; name a file to write")
    if path is not None and not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise FileNotFoundError(f"there is no folder for {path}")


def is_standard_output(path: str) -> bool:
    """Whether the path is "-" or another name for standard output, such as /dev/stdout."""
    with suppress(OSError):
        return path == "-" or os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    return False


def is_stream(path: str) -> bool:
    """Whether it is standard output, a pipe or a device, none of which can be read back."""
    return is_standard_output(path) or (os.path.exists(path) and not os.path.isfile(path))


def check_not_input(path: str, inputs: Iterable[str]) -> None:
    """Refuses a file that is one of the inputs, or in one of their folders."""
    target = Path(path).resolve()
    if not is_stream(path) and any(target.is_relative_to(Path(each).resolve()) for each in inputs):
        raise ValueError(f"{path} is part of the input; choose another file")


def check_new_file(path: str) -> None:
    """Refuses a file that has any content, before the work whose result would replace it."""
    check_target(path)
    if not is_stream(path) and os.path.exists(path) and os.path.getsize(path):
        raise FileExistsError(f"{path} exists; remove it, or choose another file")


def write_out(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@contextmanager
def new_file(path: str) -> Iterator[Callable[[bytes], object]]:
    """Gives the function that adds to a new file or a stream, at once."""
    if is_standard_output(path):
        yield write_out
        return
    check_new_file(path)
    with open(path, "ab") as file:

        def add(data: bytes) -> None:
            file.write(data)
            file.flush()

        yield add


def _extending(path: str, texts: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the texts, and raises unless the file's content is a prefix of them."""
    refusal = FileExistsError(
        f"{path} holds something else; choose another file, or replace it with --overwrite"
    )
    existed = os.path.exists(path)
    with open(path, "rb") if existed else io.BytesIO() as old:
        for text in texts:
            if not text.startswith(old.read(len(text))):
                raise refusal
            yield text
        if old.read(1) or (not existed and os.path.exists(path)):
            raise refusal


def write_games(
    games: Iterable[Game], path: str | None, *, pgn: bool, overwrite: bool = False
) -> None:
    """Writes games as UTF-8 to a file, or to standard output if `path` is None.

    A file is replaced atomically, and without `overwrite` only if that loses none of its content.
    """
    texts = ((game.pgn() if pgn else str(game)) + "\n" for game in games)
    encoded = (text.encode(errors="backslashreplace") for text in texts)
    if path is None or is_standard_output(path):
        for text in encoded:
            write_out(text)
        return
    check_ending(path, *(("PGN", ".pgn") if pgn else ("move lists", ".txt")))
    with replacing(path) as file:
        file.writelines(encoded if overwrite or is_stream(path) else _extending(path, encoded))
