"""The PGN file that a match's games are added to as they end, and resumed from.

Every game has a checksum of each player's fingerprint, by which a changed player is noticed. The
first game with that checksum also has the fingerprint itself, from which a difference can be named.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from arimaa._base import checks
from arimaa._base.resuming import Fingerprint, Resumption
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._formats import tagging
from arimaa._games.game import Game, record_of, whole_turns
from arimaa._games.pgn_log import pgn_log
from arimaa._matches.config import MAX_GAMES, SEED_TAG, MatchConfig
from arimaa._matches.live_game import GAME_NUMBER_TAG, GIVEN_STEPS_TAG, Cost, as_written, start_tags
from arimaa._players.players import Player, player_fingerprint

# For each colour, the tags of the player's name, the checksum and the fingerprint.
_TAGS = [(side, f"{side}Fingerprint", f"{side}Settings") for side in ("White", "Black")]
_COST_TAGS = [(f"{side}Seconds", f"{side}Evaluations") for side in ("White", "Black")]
# Saves a game, with what it cost gold and silver.
Save: TypeAlias = Callable[[Game, list[Cost]], None]


def has_fingerprints(game: Game) -> bool:
    """Games that release 0.1 wrote have none."""
    return all(checksum_tag in game.tags for _, checksum_tag, _ in _TAGS)


def _text(settings: Fingerprint) -> str:
    return json.dumps(settings, sort_keys=True, separators=(",", ":"))


def _checksum(settings: Fingerprint) -> str:
    return hashlib.blake2b(_text(settings).encode(), digest_size=6).hexdigest()


class FingerprintTags:
    """Compares the current players with those of a file's games, and tags the new games."""

    def __init__(self, players: Mapping[str, Player]) -> None:
        self._current = {as_written(name): player_fingerprint(p) for name, p in players.items()}
        self._checksums = {name: _checksum(settings) for name, settings in self._current.items()}
        # The file's fingerprints by checksum, and the checksums that it has under each name. A game
        # without one counts as having "".
        self._stored: dict[str, Mapping[str, Any]] = {"": {}}
        self._used: dict[str, set[str]] = {}

    def read(self, game: Game) -> None:
        """Takes note of a game in the file. A damaged fingerprint counts as a missing one."""
        for name_tag, checksum_tag, settings_tag in _TAGS:
            checksum = game.tags.get(checksum_tag, "")
            self._used.setdefault(game.tags.get(name_tag, ""), set()).add(checksum)
            with suppress(KeyError, ValueError):
                if _checksum(settings := json.loads(game.tags[settings_tag])) == checksum:
                    self._stored[checksum] = settings

    def check(self, resumption: Resumption) -> None:
        """Raises ValueError unless each player is the same as its namesake in the file."""
        for name, current in self._current.items():
            known = {self._checksums[name]: current, **self._stored}
            for checksum in sorted(self._used.get(name, ()), reverse=True):
                if checksum not in known:
                    raise resumption.changed(f"games of {name} with other settings")
                resumption.check(f"games of {name}", known[checksum], current)

    def write(self, game: Game) -> None:
        """Adds the tags to a game that is about to be added to the file."""
        for name_tag, checksum_tag, settings_tag in _TAGS:
            name = as_written(game.tags[name_tag])
            game.tags[checksum_tag] = checksum = self._checksums[name]
            if checksum not in self._stored:
                self._stored[checksum] = self._current[name]
                game.tags[settings_tag] = _text(self._current[name])


def _figure(game: Game, tag: str, kind: type[float]) -> float:
    """One of the costs in a game's tags, or NaN if it is missing."""
    try:
        return kind(game.tags.get(tag, ""))
    except ValueError:
        return math.nan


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
        path = checks.path(out)
        with pgn_log(path, SEED_TAG, "a match's games", self._take_all, resume=resume) as add:

            def save(game: Game, costs: list[Cost]) -> None:
                self._fingerprints.write(game)
                for (seconds, evaluations), cost in zip(_COST_TAGS, costs, strict=True):
                    game.tags[seconds] = f"{cost.seconds:.6f}"
                    game.tags[evaluations] = str(cost.evaluations)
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
            tags.get(n, "") for n in (SEED_TAG, GAME_NUMBER_TAG, "White", "Black")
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
        costs = [Cost(_figure(game, s, float), _figure(game, e, int)) for s, e in _COST_TAGS]
        self._games.setdefault((white, black, (int(number) - 1) // 2), (game, costs))

    def find(self, names: tuple[str, str], index: int) -> tuple[Game, list[Cost]] | None:
        """A stored game, with what it cost gold and silver, or None for one that may be played."""
        white, black = as_written(names[index % 2]), as_written(names[1 - index % 2])
        return self._games.get((white, black, index // 2))
