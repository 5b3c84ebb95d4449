"""The PGN file that a match's games are added to as they end, and resumed from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from arimaa._base import checks
from arimaa._base.resuming import Resumption
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._matches.config import MAX_GAMES, SEED_TAG, MatchConfig
from arimaa._matches.costs import Cost, as_tags, from_tags
from arimaa._matches.fingerprint_tags import FingerprintTags, has_fingerprints
from arimaa._matches.live_game import GIVEN_STEPS_TAG, ROUND_TAG, as_written, start_tags
from arimaa._records import tagging
from arimaa._records.game import Game, record_of, whole_turns
from arimaa._records.pgn_log import pgn_log
from arimaa._searchers.players import Player

# Saves a game, with what it cost gold and silver.
Save: TypeAlias = Callable[[Game, list[Cost]], None]


def _begins_with(game: Game, board: Board) -> bool:
    """Whether this was the game's starting board, with neither more moves given nor fewer."""
    opening, given = Game.from_board(whole_turns(board)), start_tags(board)
    names = [tagging.GIVEN_MOVES]
    if has_fingerprints(game):  # older files have no tag for the steps
        names.append(GIVEN_STEPS_TAG)
    return (
        all(game.tags.get(name) == given.get(name) for name in names)
        and record_of(game).start() == record_of(opening).start()
        and game.moves[: board.ply] == opening.moves
    )


class GameLog:
    """A match file's games, by their players' names and the number of their pair.

    `meetings` are the names of each two players that are to meet.
    """

    def __init__(
        self, config: MatchConfig, players: Mapping[str, Player], meetings: list[tuple[str, str]]
    ) -> None:
        self._config, self._meetings = config, meetings
        self._fingerprints = FingerprintTags(players)
        self._games: dict[tuple[str, str, int], tuple[Game, list[Cost]]] = {}

    @contextmanager
    def opened(self, out: Path, *, resume: bool) -> Iterator[Save]:
        """Reads the file's games, and gives the function that adds one.

        The file of another match is refused, unchanged. Its seed is taken, unless one was given.
        """
        (path,) = checks.paths([out])
        with pgn_log(path, SEED_TAG, "a match's games", self._take_all, resume=resume) as add:

            def save(game: Game, costs: list[Cost]) -> None:
                self._fingerprints.write(game)
                game.tags.update(as_tags(costs))
                add(game)

            yield save

    def _take_all(self, games: list[Game], resumption: Resumption) -> None:
        for game in games:
            self._take(game, resumption)
        wanted = [set(map(as_written, names)) for names in self._meetings]
        stored = [{white, black} for white, black, _ in self._games]
        # A match needs games of its two players; a tournament may bring new opponents.
        least_shared = 2 if len(wanted) == 1 else 1
        if stored and not any(len(a & b) >= least_shared for a in stored for b in wanted):
            white, black, _ = next(iter(self._games))
            raise resumption.changed(f"games of {white} against {black}")
        self._fingerprints.check(resumption)

    def _take(self, game: Game, resumption: Resumption) -> None:
        """Keeps a game from the file, after checking that it was played on this match's terms."""
        tags, config = game.tags, self._config
        seed, number, white, black = (
            tags.get(n, "") for n in (SEED_TAG, ROUND_TAG, "White", "Black")
        )
        are_numbers = all(re.fullmatch("[0-9]{1,20}", text) for text in (seed, number))
        if not (are_numbers and 0 < int(number) <= MAX_GAMES and game.outcome):
            raise resumption.refusal("games that are not from a match")
        if not config.is_seeded:
            config.key, config.is_seeded = int(seed), True
        if seed != str(config.key):
            raise resumption.changed(f"games from another seed (key {seed}, not {config.key})")
        for name in (*config.tags, "TimeControl"):
            if (stored := tags.get(name)) != config.tags.get(name):
                raise resumption.changed(f"games with {name} {stored}, not {config.tags.get(name)}")
        if not _begins_with(game, config.board(int(number) - 1)):
            raise resumption.changed("games from other starting boards")
        self._fingerprints.read(game)
        # Without the tags that writing PGN adds, so that it equals the game as it was played.
        game = Game.from_board(game.board(), tagging.without_outcome(game.tags), game.outcome)
        self._games.setdefault((white, black, (int(number) - 1) // 2), (game, from_tags(game.tags)))

    def find(self, names: tuple[str, str], index: int) -> tuple[Game, list[Cost]] | None:
        """A stored game, with what it cost gold and silver, or None for one that may be played."""
        white, black = as_written(names[index % 2]), as_written(names[1 - index % 2])
        return self._games.get((white, black, index // 2))
