"""`arimaa analyse`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from arimaa._base.files import check_ending, write_whole
from arimaa._cli import common
from arimaa._cli.player_names import load_evaluator
from arimaa._cli.review_reports import Report, as_csv, as_json, as_table, title
from arimaa._core import Board
from arimaa._drawing.tables import counted, one_line
from arimaa._engine.engine import Engine, searcher_of
from arimaa._engine.reviewing import annotate_into
from arimaa._formats.plies import parse_ply
from arimaa._games.game import Game
from arimaa._reviews.verdicts import review

_REPORTS = {"table": as_table, "json": as_json, "csv": as_csv}
_ENDINGS = {
    "pgn": (".pgn",),
    "html": (".html", ".htm"),
    "json": (".json",),
    "csv": (".csv",),
    "table": (),
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    source = 'positions or games, - for standard input, or a position such as "g [...]"'
    add("file", metavar="FILE", help=source)
    add("--time", type=common.seconds, metavar="TIME", help="for each search (default: 1s)")
    add("--nodes", type=int, metavar="N", help="a limit in place of that default")
    add("--lines", type=int, default=3, metavar="N", help="default: 3")
    ply = "of each game, the position before a move such as 12g, or after so many moves"
    add("--ply", type=parse_ply, metavar="PLY", help=ply)
    target = "review the games into a .pgn file, which resumes, or a .html, .json or .csv file"
    add("--out", metavar="FILE", help=target)
    form = "review the games in this form (default: by the ending of --out, or else pgn)"
    add("--format", choices=list(_ENDINGS), help=form)
    add("--network", metavar="FILE", help="default: builtin")
    add("--threads", type=int, default=1, metavar="N", help="default: 1")
    common.add_resume_argument(parser)


def _report(engine: Engine, game: Game, number: int) -> Report:
    searcher = searcher_of(engine)
    verdicts = review(game, searcher.for_review(searcher.limits()), None)
    return Report(game, number, searcher.name(searcher.limits()), verdicts)


def _print_each(engine: Engine, items: Sequence[Board | Game], args: Namespace) -> None:
    """Prints the review of each finished game, and the best lines of any other item."""
    too_short = 0
    for number, item in enumerate(items, 1):
        if isinstance(item, Game) and item.outcome and args.ply is None:
            common.write_out(as_table(_report(engine, item, number)))
            continue
        if len(items) > 1:
            print(title(item, number) if isinstance(item, Game) else f"Position {number}")
        try:
            ply = -1 if args.ply is None else args.ply
            board = item if isinstance(item, Board) else item.board(ply)
        except IndexError as error:
            if len(items) == 1:
                raise ValueError(str(error)) from None
            too_short += 1
            print(f"Skipped: {error}.", end="\n\n", flush=True)
            continue
        print(board)
        print(board.outcome() or engine.analyse(board, lines=args.lines), end="\n\n", flush=True)
    if too_short == len(items):
        raise ValueError(f"none of the games reaches --ply {args.ply}")


def _write_pgn(engine: Engine, games: list[Game], out: str, args: Namespace) -> None:
    if common.is_stream(out):
        common.write_games(map(engine.annotate, games), out, pgn=True)
        return
    done, earlier = annotate_into(engine, games, out, resume=args.resume)
    mistakes = sum("?" in note.mark for game in done for note in game.annotations)
    marked = counted(mistakes, "marked mistake")
    print(f"{out} has {counted(len(games), 'annotated game')}, with {marked}")
    if earlier:
        print(f"{earlier:,} of the games were in {out} already")


def _write_page(engine: Engine, games: list[Game], out: str) -> None:
    if len(games) > 1:
        raise ValueError(f"a page holds one game, and the input has {len(games):,}; write PGN")
    common.check_new_file(out)
    annotated = engine.annotate(games[0])
    if common.is_standard_output(out):
        common.write_out(annotated.html().encode())
        return
    common.check_new_file(out)
    write_whole(out, annotated.html().encode())
    print(f"{out} has the review", *map(one_line, annotated.text.splitlines()), sep="\n")


def _write_reports(engine: Engine, games: list[Game], out: str, form: str) -> None:
    """Writes each review when it is done. After Ctrl-C too, a JSON file is a whole list."""
    opening, separator, closing = (b"[\n", b",\n", b"\n]\n") if form == "json" else (b"",) * 3
    done = 0
    with common.new_file(out) as write:
        try:
            for game in games:
                text = _REPORTS[form](_report(engine, game, done + 1))
                write((separator if done else opening) + text)
                done += 1
        finally:
            write(closing if done else b"")
    if not common.is_stream(out):
        print(f"{out} has {counted(done, 'review')}")


def run(args: Namespace) -> None:
    """Print the best lines of a position, or review a game."""
    common.check_target(args.out)
    engine = Engine(load_evaluator(args.network), args.time, args.nodes, args.threads)
    items = common.read_input(args.file)
    if args.out is None and args.format is None:
        _print_each(engine, items, args)
        return
    games, out = [item for item in items if isinstance(item, Game)], args.out or "-"
    if args.ply is not None or not games:
        raise ValueError(
            f"{'--out' if args.out else '--format'} annotates whole games, not positions"
        )
    common.check_not_input(out, [args.file])
    by_ending = (form for form, endings in _ENDINGS.items() if out.lower().endswith(endings))
    form = args.format or next(by_ending, "pgn")
    check_ending(out, f"a review as {form}", *_ENDINGS[form])
    if form == "pgn":
        _write_pgn(engine, games, out, args)
    elif form == "html":
        _write_page(engine, games, out)
    else:
        _write_reports(engine, games, out, form)
