"""Players in self-play, as the learner, its opponent or both: their turns and their forfeits."""

from __future__ import annotations

import logging

from arimaa import _core
from arimaa._base.errors import ForfeitError
from arimaa._players.asking import name_of
from arimaa._players.players import Player, next_actions

# A player cannot play at all if it forfeits so often in a row, beyond once for each waiting game.
_MAX_FORFEITS = 10


class League:
    """Plays the players' sides. A game that one forfeits is stored, but trains no value.

    A role is 0 for the learner and 1 for its opponent. One that has no player of its own is None.
    """

    def __init__(self, learner: Player | None, opponent: Player | None, seed: int) -> None:
        self._players, self._seed = (learner, opponent), seed
        self._names = ["" if player is None else name_of(player) for player in self._players]
        # The indices of games that were forfeited before they had a row.
        self.left_out: list[int] = []
        self._forfeits_in_a_row = [0, 0]

    def answer(self, driver: _core.SelfPlay) -> None:
        """Acts in the games that wait for a player, if there are any."""
        paused = driver.paused()
        answers: list[list[int] | None] = [None] * len(paused)
        for role, player in enumerate(self._players):
            if player is None:
                continue
            places, boards, seeds = [], [], []
            for place, (index, board, is_opponents) in enumerate(paused):
                if is_opponents == role:
                    places.append(place)
                    boards.append(board)
                    seeds.append((self._seed, index, board.ply, board.steps_left))
            if boards:
                for place, answer in zip(places, next_actions(player, boards, seeds), strict=True):
                    answers[place] = self._counted(role, answer, len(boards))
        driver.act(answers, self._names)

    def _counted(self, role: int, answer: list[int] | ForfeitError, games: int) -> list[int] | None:
        """The answer as the core takes it, with None for a forfeit."""
        if not isinstance(answer, ForfeitError):
            if answer:
                self._forfeits_in_a_row[role] = 0
            return answer
        self._forfeits_in_a_row[role] += 1
        name = self._names[role]
        if self._forfeits_in_a_row[role] >= _MAX_FORFEITS + games:
            raise ForfeitError(f"{name} forfeits every game: {answer}") from None
        logging.getLogger("arimaa").warning("%s forfeited a game: %s", name, answer)
        return None
