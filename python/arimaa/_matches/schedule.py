"""Playing two players' games: side by side in batches, or one at a time in each of some threads."""

from __future__ import annotations

import copy
import itertools
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from arimaa._aei.player import AEIPlayer
from arimaa._base.background import BackgroundQueue, close_all, wait_for_any
from arimaa._base.errors import ForfeitError
from arimaa._base.types import Seed
from arimaa._matches.config import MatchConfig
from arimaa._matches.live_game import LiveGame, ask
from arimaa._searchers.engine import Engine
from arimaa._searchers.players import GreedyPlayer, Player, RandomPlayer, SearchPlayer
from arimaa._searchers.turns import TurnPlayer

# Games that run side by side end at about the same time, and a kill loses them all. So by default
# only a few begin, and each game that ends makes room for more, up to a quarter of the match.
_FIRST_WIDTH = 10
# The room that a finished game adds, and the greatest width. The core's own players need only
# enough games for the processor's cores; other players may need large batches, and soon.
_GROWTH_IN_CORE = 1 / 8, 64
_GROWTH_FOR_BATCHES = 4, 256
_MAX_THREADS = 1024


def _calls_python(player: Player) -> bool:
    return isinstance(player, SearchPlayer | Engine) and callable(player._evaluate)


def _runs_in_core(player: Player) -> bool:
    """Whether it is a built-in player without state, that calls no Python while it chooses."""
    return type(player) in (GreedyPlayer, RandomPlayer, SearchPlayer) and not _calls_python(player)


def _widths(players: Sequence[Player], config: MatchConfig) -> Iterator[int]:
    """How many games run side by side once 0, 1, 2... have ended.

    They depend on no clock and no machine, because batches decide a seed's games.
    """
    growth, most = _GROWTH_IN_CORE if all(map(_runs_in_core, players)) else _GROWTH_FOR_BATCHES
    most = min(most, max(config.games // 4, _FIRST_WIDTH))
    for ended in itertools.count():
        yield config.concurrency or min(_FIRST_WIDTH + int(growth * ended), most)


def play(
    players: Sequence[Player],
    names: tuple[str, str],
    indices: Iterable[int],
    config: MatchConfig,
    seed: Seed,
) -> Generator[LiveGame]:
    """Gives each game as it ends. Close it to give up the rest."""
    contests = (LiveGame(index, names, config) for index in indices)
    needs_batches = any(isinstance(p, SearchPlayer) and _calls_python(p) for p in players)
    thinks_in_turns = (AEIPlayer,) if needs_batches else (AEIPlayer, Engine)
    if not (config.control or any(isinstance(player, thinks_in_turns) for player in players)):
        yield from _side_by_side(players, contests, _widths(players, config), seed)
    elif (threads := min(config.concurrency or 1, config.games, _MAX_THREADS)) > 1:
        yield from _in_threads(players, contests, threads, seed)
    else:
        lane = _Lane(players, threading.Lock(), seed)
        yield from map(lane.play, contests)


def _side_by_side(
    players: Sequence[Player], contests: Iterator[LiveGame], widths: Iterator[int], seed: Seed
) -> Iterator[LiveGame]:
    going, calls, width = list[LiveGame](), itertools.count(), next(widths)
    while going := [*going, *itertools.islice(contests, width - len(going))]:
        # A player finishes all its turns before the other begins, which keeps batches full.
        for number, player in enumerate(players):
            while due := [contest for contest in going if contest.player == number]:
                actions = ask(player, due, (seed, due[0].index, next(calls)))
                for contest, action in itertools.zip_longest(due, actions):
                    if actions:
                        contest.act(action)
                    if contest.game is not None:
                        width = next(widths)
                        yield contest
                going = [contest for contest in going if contest.game is None]


class _Lane:
    """Plays one game after another. Players that it shares with other lanes take the lock."""

    def __init__(self, players: Sequence[Player], lock: threading.Lock, seed: Seed) -> None:
        self._players, self._locks, self._seed = list(players), [lock, lock], seed
        self.own: list[TurnPlayer] = []
        self._is_stopped = False

    def copy_players(self) -> None:
        for number, player in enumerate(self._players):
            if _calls_python(player):
                continue
            if isinstance(player, TurnPlayer):
                self._players[number] = twin = copy.copy(player)
                self.own.append(twin)
            elif not _runs_in_core(player):
                continue
            self._locks[number] = threading.Lock()

    def stop(self) -> None:
        """From another thread. The game in progress ends with no result that could be used."""
        self._is_stopped = True
        for player in self.own:
            player._abort()

    def play(self, contest: LiveGame) -> LiveGame:
        for call in itertools.count():
            if contest.game is not None or self._is_stopped:
                break
            player = self._players[contest.player]
            with self._locks[contest.player], ExitStack() as stack:
                try:
                    if isinstance(player, TurnPlayer):
                        stack.enter_context(player._timed_by(contest.clock))
                        player._catch_up(contest.board)
                except ForfeitError as forfeit:
                    contest.forfeit(forfeit.reason)
                    break
                began = time.monotonic()
                for action in ask(player, [contest], (self._seed, contest.index, call)):
                    contest.act(action, time.monotonic() - began)
        return contest


def _in_threads(
    players: Sequence[Player], contests: Iterator[LiveGame], threads: int, seed: Seed
) -> Iterator[LiveGame]:
    lock = threading.Lock()
    lanes: dict[BackgroundQueue[Any], _Lane] = {}
    try:
        for contest in itertools.islice(contests, threads):
            queue = BackgroundQueue[Any]("arimaa-match")
            lanes[queue] = lane = _Lane(players, lock, seed)
            lane.copy_players()
            queue.submit(lane.play, contest)
        while busy := [queue for queue in lanes if queue]:
            wait_for_any(busy)
            for queue in filter(BackgroundQueue.is_ready, busy):
                yield queue.take()
                if following := next(contests, None):
                    queue.submit(lanes[queue].play, following)
    finally:
        for queue, lane in lanes.items():
            lane.stop()
            for player in lane.own:
                queue.submit(player.close)
        close_all(lanes)
