"""The players' fingerprints in a match file, by which a changed player is noticed.

Every game has a checksum of each player's fingerprint. The first game with that checksum also has
the fingerprint itself, from which a difference can be named.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from arimaa._base.settings import Settings, difference
from arimaa._matches.live_game import as_written
from arimaa._records.game import Game
from arimaa._searchers.evaluators import evaluator_name
from arimaa._searchers.fingerprints import object_fingerprint
from arimaa._searchers.players import Player, traits_of

# For each colour, the tags of the player's name, the checksum and the fingerprint.
_TAGS = [(side, f"{side}Fingerprint", f"{side}Settings") for side in ("White", "Black")]


def has_fingerprints(game: Game) -> bool:
    """Games that release 0.1 wrote have none."""
    return all(checksum_tag in game.tags for _, checksum_tag, _ in _TAGS)


def _fingerprint(player: Player, *, is_timed: bool) -> Settings:
    settings = object_fingerprint(player)
    if is_timed and traits_of(player).is_external:
        # The clock takes the place of an outside engine's own time.
        settings.pop("move_time", None)
    return settings


def _text(settings: Settings) -> str:
    return json.dumps(settings, sort_keys=True, separators=(",", ":"))


def _checksum(settings: Settings) -> str:
    return hashlib.blake2b(_text(settings).encode(), digest_size=6).hexdigest()


class FingerprintTags:
    """Compares the current players with those of a file's games, and tags the new games."""

    def __init__(self, players: Mapping[str, Player], *, is_timed: bool) -> None:
        self._current = {
            as_written(name): _fingerprint(player, is_timed=is_timed)
            for name, player in players.items()
        }
        self._checksums = {name: _checksum(settings) for name, settings in self._current.items()}
        # The file's fingerprints by checksum, and the checksums that it has under each name.
        self._stored: dict[str, Mapping[str, Any]] = {}
        self._used: dict[str, set[str]] = {}

    def read(self, game: Game) -> None:
        """Takes note of a game in the file. A damaged fingerprint counts as a missing one."""
        for name_tag, checksum_tag, settings_tag in _TAGS:
            used = self._used.setdefault(game.tags.get(name_tag, ""), set())
            if checksum := game.tags.get(checksum_tag):
                used.add(checksum)
                try:
                    settings = json.loads(game.tags[settings_tag])
                except (KeyError, ValueError):
                    continue
                if _checksum(settings) == checksum:
                    self._stored[checksum] = settings

    def changed_player(self) -> str | None:
        """How a player differs from its namesake in the file: "a with simulations 8, not 16"."""
        for name, current in self._current.items():
            for checksum in sorted(self._used.get(name, set()) - {self._checksums[name]}):
                if checksum not in self._stored:
                    return f"{name} with other settings"
                if found := difference(self._stored[checksum], current):
                    return f"{name} with {found}"
        return None

    def known_by_name_only(self) -> list[str]:
        """The players that have games in the file, but no fingerprint in any of them."""
        return [name for name in self._current if self._used.get(name) == set()]

    def has_other_network(self, name: str) -> bool:
        """Whether a player has today's built-in network, and games from a release without it."""
        is_from_0_1 = name in self.known_by_name_only()
        return is_from_0_1 and evaluator_name(None) in self._current[name].values()

    def write(self, game: Game) -> None:
        """Adds the tags to a game that is about to be added to the file."""
        for name_tag, checksum_tag, settings_tag in _TAGS:
            name = as_written(game.tags[name_tag])
            game.tags[checksum_tag] = checksum = self._checksums[name]
            if checksum not in self._stored:
                self._stored[checksum] = self._current[name]
                game.tags[settings_tag] = _text(self._current[name])
