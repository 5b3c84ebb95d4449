"""Annotating many games into one file, as a job that resumes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable

from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.resuming import Fingerprint, Resumption
from arimaa._base.types import Path
from arimaa._engine.engine import Engine
from arimaa._formats.tagging import JOB_TAG
from arimaa._games.game import Game
from arimaa._games.pgn_log import pgn_log
from arimaa._players.players import player_fingerprint


def _checksum(game: Game) -> str:
    return f"{zlib.crc32(game.pgn().encode(errors='backslashreplace')):08x}"


@public
def annotate_games(
    engine: Engine, games: Iterable[Game], out: Path, *, resume: bool = False
) -> list[Game]:
    """Annotate games as `Engine.annotate` does, and add each to a PGN file when it is done.

    The same call again, or one with further games, annotates only those that `out` lacks.

    Args:
        engine: The engine that reviews them, with its limits for each search.
        games: The games to review.
        out: The PGN file to write, or to go on with.
        resume: Says that the engine is the same as the one that began `out`, where that cannot be
            known, as for a subclass of yours.

    Returns:
        The annotated games, with those that `out` had already.

    Raises:
        ValueError: `out` is from other games, or from another engine.
    """
    checks.instance("engine", engine, Engine)
    listed: list[Game] = [games] if isinstance(games, Game) else list(games)
    if not all(isinstance(game, Game) for game in listed):
        raise TypeError("games must be Games, as read_games gives")
    return annotate_into(engine, listed, checks.path(out), resume=resume)[0]


def annotate_into(
    engine: Engine, games: list[Game], out: str, *, resume: bool
) -> tuple[list[Game], int]:
    """The annotated games, and how many of them `out` had already."""
    fingerprint, recorded, done = player_fingerprint(engine), list[Fingerprint](), list[Game]()

    def take(stored: list[Game], resumption: Resumption) -> None:
        if len(stored) > len(games):
            raise resumption.changed(f"more games than the input's {len(games):,}")
        for number, (game, given) in enumerate(zip(stored, games, strict=False), 1):
            try:
                job = dict(json.loads(game.tags[JOB_TAG]))
            except (ValueError, TypeError):
                raise resumption.refusal(f"a game whose {JOB_TAG} tag is damaged") from None
            if job.pop("input", None) != _checksum(given) or game.moves != given.moves:
                raise resumption.changed(f"games from another input (game {number:,} differs)")
            if job or number == 1:
                resumption.check("annotated games", job, fingerprint)
                recorded.append(job)
        done.extend(stored)

    with pgn_log(out, JOB_TAG, "annotated games", take, resume=resume) as add:
        earlier = len(done)
        for game in games[earlier:]:
            # A fingerprint holds for the later games too, so it is written once.
            job = ({} if fingerprint in recorded else fingerprint) | {"input": _checksum(game)}
            recorded.append(fingerprint)
            done.append(annotated := engine.annotate(game))
            annotated.tags = {JOB_TAG: json.dumps(job)} | annotated.tags
            add(annotated)
    return done, earlier
