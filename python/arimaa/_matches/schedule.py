"""Playing two players' games: side by side in batches, or one at a time in each of some threads."""

from __future__ import annotations

import copy
import itertools
import queue
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress

from arimaa._aei.player import AEIPlayer
from arimaa._base.errors import ForfeitError
from arimaa._base.types import Seed
from arimaa._matches.contest import Contest, ask
from arimaa._matches.terms import Terms
from arimaa._play.engine import Engine
from arimaa._play.players import GreedyPlayer, Player, RandomPlayer, SearchPlayer
from arimaa._play.turns import TurnPlayer

# How many games run side by side by default, which is otherwise a quarter of the match.
_SIDE_BY_SIDE = 10, 256
_MOST_THREADS = 1024


def _calls_python(player: Player) -> bool:
    return isinstance(player, SearchPlayer | Engine) and callable(player._evaluate)


def play(
    players: Sequence[Player],
    names: tuple[str, str],
    indices: Iterable[int],
    terms: Terms,
    seed: Seed,
) -> Generator[Contest]:
    """Gives each game as it ends. Close it to give up the rest."""
    contests = (Contest(index, names, terms) for index in indices)
    needs_batches = any(isinstance(p, SearchPlayer) and _calls_python(p) for p in players)
    thinks_in_turns = (AEIPlayer,) if needs_batches else (AEIPlayer, Engine)
    if not (terms.control or any(isinstance(player, thinks_in_turns) for player in players)):
        width = min(max(terms.games // 4, _SIDE_BY_SIDE[0]), _SIDE_BY_SIDE[1])
        yield from _side_by_side(players, contests, terms.concurrency or width, seed)
    elif (threads := min(terms.concurrency or 1, terms.games, _MOST_THREADS)) > 1:
        yield from _in_threads(players, contests, threads, seed)
    else:
        lane = _Lane(players, threading.Lock(), seed)
        yield from map(lane.play, contests)


def _side_by_side(
    players: Sequence[Player], contests: Iterator[Contest], width: int, seed: Seed
) -> Iterator[Contest]:
    going, calls = list[Contest](), itertools.count()
    while going := [*going, *itertools.islice(contests, width - len(going))]:
        # A player finishes all its turns before the other begins, which keeps batches full.
        for number, player in enumerate(players):
            while due := [contest for contest in going if contest.player == number]:
                actions = ask(player, due, (seed, due[0].index, next(calls)))
                for contest, action in itertools.zip_longest(due, actions):
                    if actions:
                        contest.act(action)
                    if contest.game is not None:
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
            elif type(player) not in (GreedyPlayer, RandomPlayer, SearchPlayer):
                continue
            self._locks[number] = threading.Lock()

    def stop(self) -> None:
        """From another thread. The game in progress ends with no result that could be used."""
        self._is_stopped = True
        for player in self.own:
            player._abort()

    def play(self, contest: Contest) -> Contest:
        for call in itertools.count():
            if contest.game is not None or self._is_stopped:
                break
            player = self._players[contest.player]
            with self._locks[contest.player], ExitStack() as stack:
                try:
                    if isinstance(player, TurnPlayer):
                        stack.enter_context(player._timed_by(contest.clock))
                except ForfeitError as forfeit:
                    contest.forfeit(forfeit.reason)
                    break
                began = time.monotonic()
                for action in ask(player, [contest], (self._seed, contest.index, call)):
                    contest.act(action, time.monotonic() - began)
        return contest


def _in_threads(
    players: Sequence[Player], contests: Iterator[Contest], threads: int, seed: Seed
) -> Iterator[Contest]:
    lock, lanes = threading.Lock(), list[tuple[_Lane, threading.Thread]]()
    to_play = queue.SimpleQueue[Contest | None]()
    played = queue.SimpleQueue[Contest | BaseException]()

    def work(lane: _Lane) -> None:
        try:
            with ExitStack() as stack:
                for player in lane.own:
                    stack.enter_context(closing(player))
                for contest in iter(to_play.get, None):
                    played.put(lane.play(contest))
        except BaseException as error:
            played.put(error)

    try:
        for contest in itertools.islice(contests, threads):
            to_play.put(contest)
            (lane := _Lane(players, lock, seed)).copy_players()
            lanes.append((lane, thread := threading.Thread(target=work, args=[lane], daemon=True)))
            thread.start()
        going = len(lanes)
        while going:
            # In short spells, because on Windows Ctrl-C cannot interrupt one.
            try:
                result = played.get(timeout=0.2)
            except queue.Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            yield result
            to_play.put(following := next(contests, None))
            going -= following is None
    finally:
        for lane, _ in lanes:
            to_play.put(None)
            lane.stop()
        deadline = time.monotonic() + 3
        for _, thread in lanes:
            with suppress(RuntimeError):
                thread.join(max(0, deadline - time.monotonic()))
