"""The PGN file that a match's games are added to as they end, and resumed from."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Mapping

from arimaa._base import checks
from arimaa._base.appending import refusal
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._matches.config import MAX_GAMES, SEED_TAG, MatchConfig
from arimaa._matches.costs import Cost, as_tags, from_tags
from arimaa._matches.fingerprint_tags import FingerprintTags, has_fingerprints
from arimaa._matches.live_game import GIVEN_STEPS_TAG, ROUND_TAG, as_written, start_tags
from arimaa._records import tagging
from arimaa._records.game import Game, record_of, whole_turns
from arimaa._records.pgn_log import PgnLog
from arimaa._searchers.players import Player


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

    With `out=None` it holds and saves nothing.
    """

    def __init__(self, out: Path | None) -> None:
        self._path = None if out is None else checks.paths([out])[0]
        self._log: PgnLog | None = None
        self._fingerprints = FingerprintTags({}, is_timed=False)
        self._games: dict[tuple[str, str, int], tuple[Game, list[Cost]]] = {}

    def resume(
        self,
        config: MatchConfig,
        players: Mapping[str, Player],
        meetings: Iterable[tuple[str, str]],
    ) -> None:
        """Opens the file and reads its games. One from another match is refused, unchanged.

        The seed is taken from the file, unless one was given. `meetings` are the names of each two
        players that are to meet.
        """
        if self._path is None:
            return
        self._fingerprints = FingerprintTags(players, is_timed=config.control is not None)

        def take(games: list[Game]) -> None:
            for game in games:
                self._take(game, config)
            self._check_players(meetings)

        self._log = PgnLog(self._path, SEED_TAG, "a match", take)

    def _check_players(self, meetings: Iterable[tuple[str, str]]) -> None:
        """Refuses a file of other players' games, or one in which a player had other settings."""
        wanted = [set(map(as_written, names)) for names in meetings]
        stored = [{white, black} for white, black, _ in self._games]
        # A match needs games of its two players; a tournament may bring new opponents.
        least_shared = 2 if len(wanted) == 1 else 1
        if stored and not any(len(a & b) >= least_shared for a in stored for b in wanted):
            white, black, _ = next(iter(self._games))
            raise self._refusal(f"games of {white} against {black}")
        if changed := self._fingerprints.changed_player():
            raise self._refusal(f"games of {changed}")
        if names := self._fingerprints.known_by_name_only():
            warnings.warn(
                f"{self._path} is from before players had fingerprints, so the games of "
                f"{' and '.join(names)} in it are recognised by name alone",
                stacklevel=9,
            )

    def _refusal(self, content: str) -> ValueError:
        return refusal(str(self._path), content)

    def _take(self, game: Game, config: MatchConfig) -> None:
        """Keeps a game from the file, after checking that it was played under `config`."""
        tags = game.tags
        seed, number, white, black = (
            tags.get(n, "") for n in (SEED_TAG, ROUND_TAG, "White", "Black")
        )
        are_numbers = all(re.fullmatch("[0-9]{1,20}", text) for text in (seed, number))
        if not (are_numbers and 0 < int(number) <= MAX_GAMES and game.outcome):
            raise self._refusal("games that are not from a match")
        if not config.is_seeded:
            config.key, config.is_seeded = int(seed), True
        if seed != str(config.key):
            raise self._refusal(f"games from another seed (key {seed}, not {config.key})")
        for name in (*config.tags, "TimeControl"):
            if tags.get(name) != config.tags.get(name):
                raise self._refusal(
                    f"games with {name} {tags.get(name)}, not {config.tags.get(name)}"
                )
        if not _begins_with(game, config.board(int(number) - 1)):
            raise self._refusal("games from other starting boards")
        self._fingerprints.read(game)
        # Without the tags that writing PGN adds, so that it equals the game as it was played.
        game = Game.from_board(game.board(), tagging.without_outcome(game.tags), game.outcome)
        self._games.setdefault((white, black, (int(number) - 1) // 2), (game, from_tags(game.tags)))

    def find(self, names: tuple[str, str], index: int) -> tuple[Game, list[Cost]] | None:
        """A stored game, with what it cost gold and silver, or None for one that may be played."""
        white, black = as_written(names[index % 2]), as_written(names[1 - index % 2])
        if (found := self._games.get((white, black, index // 2))) is None:
            for name in filter(self._fingerprints.has_other_network, (white, black)):
                raise self._refusal(f"games of {name} with an earlier built-in network")
        return found

    def add(self, game: Game, costs: list[Cost]) -> None:
        if self._log is not None:
            self._fingerprints.write(game)
            game.tags.update(as_tags(costs))
            self._log.add(game)

    def close(self) -> None:
        if self._log is not None:
            self._log.close()
