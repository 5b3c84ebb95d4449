"""A Player as the opponent in self-play: how many games it gets at once, and its forfeits."""

from __future__ import annotations

import logging

from arimaa import _core
from arimaa._base.errors import ForfeitError
from arimaa._searchers.players import Player, choose_actions, name_of, traits_of

# A player cannot play at all if it forfeits so often in a row, beyond once for each waiting game.
_MAX_FORFEITS = 10


class League:
    """Plays a Player's side. A game that it forfeits is stored, but trains no value."""

    def __init__(self, player: Player, seed: int) -> None:
        self._player, self._name, self._seed = player, name_of(player), seed
        self.follows_one_game = traits_of(player).is_external
        # The indices of games that were forfeited before they had a row.
        self.left_out: list[int] = []
        self._forfeits_in_a_row = 0

    def answer(self, driver: _core.SelfPlay) -> None:
        """Acts in the games that wait for the opponent, if there are any."""
        if not (paused := driver.paused()):
            return
        indices, boards = zip(*paused, strict=True)
        seed = _core.seed_key((self._seed, indices[0], boards[0].ply, boards[0].steps_left))
        try:
            actions = choose_actions(self._player, list(boards), seed)
        except ForfeitError as forfeit:
            self._forfeits_in_a_row += 1
            if self._forfeits_in_a_row >= _MAX_FORFEITS + len(boards):
                raise ForfeitError(f"{self._name} forfeits every game: {forfeit}") from None
            logging.getLogger("arimaa").warning("%s forfeited a game: %s", self._name, forfeit)
            driver.forfeit(indices[forfeit.index])
        else:
            self._forfeits_in_a_row = 0
            driver.act(actions)
