"""The players' fingerprints in a match file, by which a changed player is noticed.

Every game has a checksum of each player's fingerprint. The first game with that checksum also has
the fingerprint itself, from which a difference can be named.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from arimaa._base.resuming import Fingerprint, Resumption
from arimaa._matches.live_game import as_written
from arimaa._records.game import Game
from arimaa._searchers.players import Player, player_fingerprint

# For each colour, the tags of the player's name, the checksum and the fingerprint.
_TAGS = [(side, f"{side}Fingerprint", f"{side}Settings") for side in ("White", "Black")]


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
