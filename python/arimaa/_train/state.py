"""What a run's state.json holds."""

from __future__ import annotations

import enum
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from arimaa._base import checks
from arimaa._base.files import write_whole
from arimaa._base.resuming import Fingerprint
from arimaa._base.types import Seed
from arimaa._train import curve
from arimaa._train.config import TrainConfig, from_dict, unset
from arimaa._train.students import NATIVE

_VERSION = 3
# Format 2 does not say which settings were left unset. These defaults of its time, for a Network
# and for a module, have changed since or now depend on the device.
_FORMAT_2_DEFAULTS = {
    "warm_up_rows": (250_000, 4_000_000),
    "block_games": (128, 256),
    "reuse": (1.3, 1),
    "value_loss_weight": (10, 6),
    "batch_size": (1024, 256),
    "learning_rate": (0.0025, 0.012),
    "sqrt_decay_rows": (2e6, 2e5),
}


def _at_format_2_defaults(config: TrainConfig, architecture: str) -> list[str]:
    defaults = {name: pair[architecture != NATIVE] for name, pair in _FORMAT_2_DEFAULTS.items()}
    return [name for name, default in defaults.items() if getattr(config, name) == default]


class Purpose(enum.IntEnum):
    """The parts of a round that each have their own seed. Shards store that of GAMES."""

    GAMES = 0
    STARTS = 1
    FIT = 2
    RATING = 3


@dataclass
class State:
    """The file's keys are these names, so they never change."""

    seed: Any
    # The checksum of the network that the run began from, if it was given one.
    origin: str | None
    architecture: str = NATIVE
    # The outputs of the module or learner that it began from. They are empty if that was untrained,
    # and None before format 3.
    prior: Fingerprint | None = None
    # Each config and release that the run has used, as {"games", "version", "config"}, where
    # `games` is how many had been played before. With a dataset mixed in, it also has "mix".
    # It is empty in format 1.
    history: list[dict[str, Any]] = field(default_factory=list)
    # The settings of the latest config that were None as it was given. Format 3 added it.
    unset: list[str] = field(default_factory=list)
    # Tells the run's shards from those of any other, even with the same seed.
    run_id: str = field(default_factory=lambda: os.urandom(8).hex())
    # How often the run was started in format 1. Those shards have no run id, only the run's seed.
    starts: int = 0
    # The counts are of the rounds that have ended.
    rounds: int = 0
    games: int = 0
    rows: int = 0
    rows_fitted: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    # The teacher of the next round, if all its games have been played already. Format 3 added it.
    played_by: str | None = None
    # The last round's policy loss, value loss and turns per game.
    last_round: tuple[float, float, float] = (0.0, 0.0, 0.0)
    points: list[curve.Point] = field(default_factory=list)
    # The checksums that the network's file may have: two while it is replaced, none in format 1.
    networks: list[str] = field(default_factory=list)
    # For each of those, the fingerprint of the module that had these weights. Format 3 added it.
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    # The checksum of each checkpoint's file, by its name. Those of format 1 have none.
    checkpoints: dict[str, str] = field(default_factory=dict)

    @property
    def config(self) -> TrainConfig:
        """The latest config. There must be one."""
        return from_dict(self.history[-1]["config"])

    def completed(self, given: TrainConfig) -> TrainConfig:
        """A setting that is still unset keeps its value, on any device and under any release."""
        names = [name for name in unset(given) if name in self.unset]
        kept = {name: getattr(self.config, name) for name in names}
        return replace(given, **kept)

    def seed_for(self, purpose: Purpose, round_: int) -> Seed:
        """The seed of one part of a round. They count from 0."""
        return self.seed, round_, int(purpose)

    def write(self, path: Path) -> None:
        write_whole(path, json.dumps({"version": _VERSION, **asdict(self)}).encode())

    @staticmethod
    def read(path: Path) -> State:
        damaged = ValueError(f"{path} is damaged, or not from a training run")
        try:
            saved = json.loads(path.read_bytes())
        except ValueError as error:
            raise damaged from error
        match saved:
            case {"version": int(version)} if version > _VERSION:
                raise ValueError(f"{path} has format {version}, which needs a newer release")
            case {"version": int(), "rounds": int(), "games": int(), "points": list(points)}:
                fields: dict[Any, Any] = dict(saved)
                del fields["version"]
                # Only the file's own names and values can cause these errors.
                with suppress(TypeError, KeyError, AttributeError):
                    fields["seed"] = checks.plain_seed(fields["seed"])
                    fields["points"] = [curve.Point(*point) for point in points]
                    state = State(**fields)
                    if state.history:
                        config = state.config  # raises if it is damaged
                        if saved["version"] < 3:
                            state.unset += _at_format_2_defaults(config, state.architecture)
                    return state
        raise damaged
