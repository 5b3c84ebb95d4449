"""Scheduling two players' games: many in batches, or one at a time on each of some threads."""

from __future__ import annotations

import copy
import itertools
import math
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

from arimaa._base.background import BackgroundQueue, close_all
from arimaa._base.errors import ForfeitError
from arimaa._base.types import Seed
from arimaa._matches.config import MatchConfig
from arimaa._matches.live_game import LiveGame, ask_or_forfeit
from arimaa._players.players import BasePlayer, Player, plays_turns, traits_of

# Games in a batch end at about the same time, and a kill loses them all. So by default the batch
# starts small, and grows with each finished game, up to a quarter of the match.
_FIRST_BATCH = 10
# The growth for each finished game, and the largest batch. Native players need only enough games
# to fill the cores. Other players may need large batches, and soon.
_NATIVE_GROWTH = 1 / 8, 64
_OTHER_GROWTH = 4, 256
_MAX_THREADS = 1024
# On Windows, Ctrl-C cannot interrupt a wait, so a long one is made of waits this short.
_POLL_SECONDS = 0.2


def play(
    players: Sequence[Player],
    names: tuple[str, str],
    indices: Iterable[int],
    config: MatchConfig,
    seed: Seed,
) -> Generator[LiveGame]:
    """Yields each game as it ends. Closing the generator abandons the rest."""
    games = (LiveGame(index, names, config) for index in indices)
    threads = min(config.concurrency or 1, config.games, _MAX_THREADS)
    if _plays_in_batches(players, config):
        yield from _in_batches(players, games, _batch_sizes(players, config), seed)
    elif threads > 1:
        yield from _in_threads(players, games, threads, seed)
    else:
        yield from map(_Worker(players, threading.Lock(), seed).play, games)


def _plays_in_batches(players: Sequence[Player], config: MatchConfig) -> bool:
    """Clocks and outside engines need one game at a time. An Engine prefers it, unless its
    opponent needs batches for a Python evaluator. Whole moves gain nothing from batches."""
    traits = [traits_of(player) for player in players]
    if config.control or any(each.is_external for each in traits) or all(map(plays_turns, players)):
        return False
    needs_batches = any(each.calls_python and not each.searches_turns for each in traits)
    return needs_batches or not any(each.searches_turns for each in traits)


def _batch_sizes(players: Sequence[Player], config: MatchConfig) -> Iterator[int]:
    """How many games are in progress once 0, 1, 2... have ended.

    The sizes depend on no clock and no machine, because batches decide a seed's games.
    """
    are_native = all(traits_of(player).is_stateless for player in players)
    growth, largest = _NATIVE_GROWTH if are_native else _OTHER_GROWTH
    largest = min(largest, max(config.games // 4, _FIRST_BATCH))
    for ended in itertools.count():
        yield config.concurrency or min(_FIRST_BATCH + int(growth * ended), largest)


def _in_batches(
    players: Sequence[Player], games: Iterator[LiveGame], sizes: Iterator[int], seed: Seed
) -> Iterator[LiveGame]:
    calls, size, by_play = itertools.count(), next(sizes), list(map(plays_turns, players))
    active: list[LiveGame] = []
    while active := [*active, *itertools.islice(games, size - len(active))]:
        # A player finishes all its turns before the other begins, which keeps batches full.
        for number, player in enumerate(players):
            while waiting := [game for game in active if game.player == number]:
                for batch in [[game] for game in waiting] if by_play[number] else [waiting]:
                    key = seed, batch[0].index, next(calls)
                    answers = ask_or_forfeit(
                        player, batch, key, time.process_time, by_play=by_play[number]
                    )
                    for game, answer in itertools.zip_longest(batch, answers):
                        if answers:
                            game.act(answer)
                        if game.record is not None:
                            size = next(sizes)
                            yield game
                active = [game for game in active if game.record is None]


class _Worker:
    """Plays one game after another. It holds `shared_lock` while it uses a shared player."""

    def __init__(self, players: Sequence[Player], shared_lock: threading.Lock, seed: Seed) -> None:
        self._players = list(players)
        self._locks = [shared_lock, shared_lock]
        self._seed = seed
        self._timers = [time.process_time, time.process_time]
        self._is_stopped = False
        self.copies: list[BasePlayer] = []

    def copy_engines(self) -> None:
        """Takes its own copy of each engine, and stops locking the players that need no lock.

        Other games now use the process's time too, so only this thread's can be told apart.
        """
        for number, player in enumerate(self._players):
            traits = traits_of(player)
            self._timers[number] = (
                time.thread_time if traits.is_single_threaded else lambda: math.nan
            )
            is_copied = traits.searches_turns and not traits.calls_python
            if is_copied and isinstance(player, BasePlayer):
                self.copies.append(copy.copy(player))
                self._players[number] = self.copies[-1]
            if is_copied or traits.is_stateless:
                self._locks[number] = threading.Lock()

    def stop(self) -> None:
        """Abandons the game in progress. It is called from another thread."""
        self._is_stopped = True
        for player in self.copies:
            traits_of(player).abort()

    def play(self, game: LiveGame) -> LiveGame:
        traits = list(map(traits_of, self._players))
        before = [each.outside_seconds() for each in traits]
        by_play = [plays_turns(each, is_timed=game.clock is not None) for each in self._players]
        while game.record is None and not self._is_stopped:
            number = game.player
            player, timer = self._players[number], self._timers[number]
            with self._locks[number]:
                try:
                    traits[number].prepare(game.board)
                except ForfeitError as forfeit:
                    game.forfeit(forfeit.reason)
                    break
                began, key = time.monotonic(), (self._seed, game.index, game.actions)
                for answer in ask_or_forfeit(player, [game], key, timer, by_play=by_play[number]):
                    game.act(answer, time.monotonic() - began)
        # An outside engine may also think on its opponent's time, so it is timed by the game.
        for number, each in enumerate(traits):
            used = each.outside_seconds() - before[number]
            is_shared = used and self._players[0] is self._players[1]
            game.costs[(number + game.index) % 2].seconds += math.nan if is_shared else used
        return game


def _in_threads(
    players: Sequence[Player], games: Iterator[LiveGame], threads: int, seed: Seed
) -> Iterator[LiveGame]:
    shared_lock = threading.Lock()
    game_ended = threading.Event()
    workers: dict[BackgroundQueue[Any], _Worker] = {}
    try:
        for game in itertools.islice(games, threads):
            queue = BackgroundQueue[Any]("arimaa-match", on_done=game_ended.set)
            workers[queue] = worker = _Worker(players, shared_lock, seed)
            worker.copy_engines()
            queue.submit(worker.play, game)
        while busy := [queue for queue in workers if queue]:
            game_ended.wait(_POLL_SECONDS)
            game_ended.clear()
            for queue in filter(BackgroundQueue.is_ready, busy):
                yield queue.take()
                if next_game := next(games, None):
                    queue.submit(workers[queue].play, next_game)
    finally:
        for queue, worker in workers.items():
            worker.stop()
            for player in worker.copies:
                queue.submit(player.close)
        close_all(workers)
