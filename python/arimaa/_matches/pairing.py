"""The games between two players, and logging and resuming those of a match or tournament."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from arimaa._base.progress import progress_bar
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._games.game import Game
from arimaa._matches import schedule
from arimaa._matches.config import MatchConfig
from arimaa._matches.game_log import GameLog, Save
from arimaa._matches.live_game import Cost
from arimaa._matches.pairs import SequentialTest, identity
from arimaa._players.players import Player


class Pairing:
    """Two players, and their finished games by index."""

    def __init__(
        self, players: Sequence[Player], names: tuple[str, str], test: SequentialTest | None = None
    ) -> None:
        self.players, self.names, self.test = players, names, test
        self.games: dict[int, Game] = {}
        # For each of those games, what it cost the first player and the second.
        self.costs: list[tuple[Cost, Cost]] = []
        # The first player's wins, and the number of games that were read from the file.
        self.wins = 0
        self.resumed = 0

    def _count(self, index: int, game: Game, costs: list[Cost]) -> None:
        is_won = game.outcome is not None and game.outcome.winner == index % 2
        self.games[index] = game
        self.costs.append((costs[index % 2], costs[1 - index % 2]))
        self.wins += is_won
        if self.test:
            self.test.add(index, is_won, identity(game, index % 2))

    def resume(self, log: GameLog, games: int) -> None:
        """Takes those of the first `games` games that the log has."""
        for index in range(games):
            if (found := log.find(self.names, index)) is not None:
                self._count(index, *found)
        self.resumed = len(self.games)

    def play(self, indices: range, config: MatchConfig, seed: Seed, save: Save) -> None:
        """Plays those of these games that are missing, or until the sequential test decides."""
        missing = (index for index in indices if index not in self.games)
        with closing(schedule.play(self.players, self.names, missing, config, seed)) as ended:
            while not (self.test and self.test.verdict) and (live := next(ended, None)):
                assert live.record is not None
                with uninterrupted():
                    self._count(live.index, live.record, live.costs)
                    save(live.record, live.costs)


@contextmanager
def logging_games(
    kind: str,
    pairings: Sequence[Pairing],
    config: MatchConfig,
    out: Path | None,
    progress: bool | None,
    result: Callable[[], object],
) -> Iterator[Save]:
    """Resumes the pairings from `out`, and yields the function that saves each new game.

    `kind` is "match" or "tournament". It labels the progress bar, and is the attribute in which any
    exception from the block carries `result()`.
    """
    players = {
        name: player
        for pairing in pairings
        for name, player in zip(pairing.names, pairing.players, strict=True)
    }
    with ExitStack() as stack:
        add: Save | None = None
        if out is not None:
            log = GameLog(config, players, [pairing.names for pairing in pairings])
            add = stack.enter_context(log.opened(out, resume=config.resume))
            for pairing in pairings:
                pairing.resume(log, config.games)
        resumed = sum(pairing.resumed for pairing in pairings)
        try:
            with progress_bar(progress, config.games * len(pairings), kind, initial=resumed) as bar:

                def save(game: Game, costs: list[Cost]) -> None:
                    if add:
                        add(game, costs)
                    bar.update()

                yield save
        except BaseException as error:
            vars(error)[kind] = partial = result()
            error.add_note(f"So far, in this exception's `{kind}` attribute:\n{partial}")
            raise
