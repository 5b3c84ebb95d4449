"""The files of a training run. Each is replaced whole, so a run may be killed at any moment.

Nothing in the folder that the run did not write is ever replaced, deleted or learnt from.
"""

from __future__ import annotations

import enum
import hashlib
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from arimaa._base import checks
from arimaa._base.errors import warn
from arimaa._base.files import check_ending, lock_file, write_whole
from arimaa._base.resuming import Fingerprint, Resumption
from arimaa._base.types import Seed
from arimaa._train import reports
from arimaa._train.config import STATE_FILE, TrainConfig, from_dict, unset
from arimaa._train.students import NATIVE, Student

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
    points: list[reports.Point] = field(default_factory=list)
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
        """The given config, with the run's value for each setting that was always left unset."""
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
                    fields["points"] = [reports.Point(*point) for point in points]
                    state = State(**fields)
                    if state.history:
                        config = state.config  # raises if it is damaged
                        if saved["version"] < 3:
                            state.unset += _at_format_2_defaults(config, state.architecture)
                    return state
        raise damaged


def _in_the_way(path: Path) -> FileExistsError:
    return FileExistsError(
        f"{path} is not from this training run; move it, or choose another folder"
    )


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@contextmanager
def _unless_held(path: Path) -> Iterator[None]:
    """Only warns if a file that the run can do without is locked, as an open one is on Windows."""
    try:
        yield
    except PermissionError:
        warn(
            f"{path} is open in another program or read-only, so it is out of date; the run goes "
            "on, and writes it again later or when it is resumed"
        )


def state_file(folder: str | Path) -> Path:
    return Path(folder, STATE_FILE)


class Folder:
    """A run's folder: its state, network, learner, games, checkpoints and curve."""

    def __init__(self, path: str, suffixes: tuple[str, str], *, resume: bool) -> None:
        if "://" in path:
            raise ValueError(f"a training run needs a local folder, not {path}")
        check_ending(path, "a folder")
        self.path = Path(path).absolute()
        self.resumption = Resumption(str(self.path), "folder", resume)
        self._suffix, self._learner_suffix = suffixes
        self.games, self.network = self.path / "games", self.path / f"network{self._suffix}"
        self._checkpoints = self.path / "checkpoints"
        self._state = state_file(self.path)

    def stored(self) -> State | None:
        return State.read(self._state) if self._state.exists() else None

    @contextmanager
    def claimed(self) -> Iterator[State | None]:
        """Makes the folder, and keeps other runs out of it. Gives the run that it holds, if any."""
        if not self.stored():
            curves = (self.path / name for name in reports.CURVE_FILES)
            for path in [self.games, self.network, self._checkpoints, *curves]:
                if os.path.lexists(path):
                    raise _in_the_way(path)
            log = self.path / reports.LOG_NAME
            if log.exists() and reports.is_own_log(log.read_bytes()):
                raise _in_the_way(log)
        self.path.mkdir(parents=True, exist_ok=True)
        with lock_file(str(self.path / ".lock"), f"another process is training in {self.path}"):
            yield self.stored()

    def _learner(self, state: State, rounds: int) -> Path:
        """The file that the run goes on from after so many rounds. The id makes its name ours."""
        return self.path / f"learner-{state.run_id}-{rounds}{self._learner_suffix}"

    def load(self, state: State, student: Student) -> None:
        """Gives the student the run's network and learner, if it has saved any."""
        self._check_own_checkpoints(state)
        if self.network.exists():
            stored = state.fingerprints.get(self._check_own_network(state), {})
            try:
                student.load(self.network, state.rows_fitted)
            except RuntimeError as error:  # from `load_state_dict`; the file has its checksum
                raise self.resumption.changed("a run of a network with other shapes") from error
            if current := student.fingerprint():
                self.resumption.check(
                    f"a run of a {student.architecture.split()[0]}", stored, current
                )
        elif state.rounds:
            raise FileNotFoundError(f"{self.network} is missing, so the run cannot be resumed")
        if (learner := self._learner(state, state.rounds)).exists():
            try:
                student.restore(learner)
            except ValueError as error:
                raise ValueError(
                    f"{learner} is damaged or does not fit ({error}); remove it to go on with a "
                    "new optimiser"
                ) from None

    def _check_own_network(self, state: State) -> str:
        """The checksum of the network's file. Raises if the run did not save that file."""
        checksum = _checksum(self.network.read_bytes())
        if state.networks and checksum not in state.networks:
            raise FileExistsError(
                f"{self.network} is not the network that this training run saved; put that one "
                "back, or begin from this one in another folder"
            )
        return checksum

    def _check_own_checkpoints(self, state: State) -> None:
        """Refuses someone else's file under a name that the run is yet to write."""
        for path in self._checkpoints.glob(f"*{self._suffix}"):
            if re.fullmatch("[0-9]{4,}", path.stem) and int(path.stem) >= len(state.points):
                raise _in_the_way(path)

    def write_state(self, state: State) -> None:
        state.write(self._state)

    def save_network(self, state: State, student: Student, fingerprint: Fingerprint) -> None:
        """The state lists both networks while the file is replaced, so a kill leaves it valid."""
        old = [self._check_own_network(state)] if self.network.exists() else []
        data = student.network_file()
        state.networks = [*old, new := _checksum(data)]
        state.fingerprints = {name: state.fingerprints.get(name, {}) for name in old}
        state.fingerprints[new] = fingerprint
        self.write_state(state)
        with _unless_held(self.network):
            write_whole(self.network, data)
            state.networks = state.networks[-1:]
        self.write_state(state)
        for path in self.path.glob(f"learner-{state.run_id}-*{self._learner_suffix}"):
            rounds = path.stem.removeprefix(f"learner-{state.run_id}-")
            if rounds.isdecimal() and int(rounds) != state.rounds:
                with suppress(PermissionError):
                    path.unlink()

    def end_round(
        self, state: State, student: Student, figures: Mapping[str, Any], played_by: str | None
    ) -> None:
        """The round has ended once the state counts it. Its learner and row are written before.

        `played_by` is the teacher of the next round, if that has been played.
        """
        if self.network.exists():
            self._check_own_network(state)
        try:
            fingerprint = student.fingerprint()
        except ValueError as error:
            raise FloatingPointError(f"the fit made the outputs unusable: {error}") from None
        write_whole(self._learner(state, state.rounds + 1), student.learner_file())
        self.log_round(figures)
        state.rounds, state.games, state.rows = (figures[x] for x in ("round", "games", "rows"))
        state.rows_fitted, state.played_by = student.samples_trained, played_by
        policy, value = (figures.get(f"{name}_loss", math.nan) for name in ("policy", "value"))
        state.last_round = policy, value, figures["turns_per_game"]
        self.save_network(state, student, fingerprint)

    def _checkpoint(self, number: int) -> Path:
        return self._checkpoints / f"{number:04}{self._suffix}"

    def checkpoint(self, state: State, number: int) -> Path | None:
        """The network that this point of the curve rated, unless it is gone or was replaced."""
        path = self._checkpoint(number)
        if not path.is_file():
            return None
        checksum = _checksum(path.read_bytes())
        return path if state.checkpoints.get(path.name, checksum) == checksum else None

    def add_point(self, state: State, student: Student, point: reports.Point) -> None:
        self._check_own_checkpoints(state)
        number, data = len(state.points), student.network_file()
        state.points.append(point)
        state.checkpoints[self._checkpoint(number).name] = _checksum(data)
        self.write_state(state)
        self._checkpoints.mkdir(exist_ok=True)
        write_whole(self._checkpoint(number), data)
        self.write_curve(state)
        if (oldest := number - state.config.keep_checkpoints) >= 0:
            if old := self.checkpoint(state, oldest):
                with suppress(PermissionError):
                    old.unlink()
            state.checkpoints.pop(self._checkpoint(oldest).name, None)

    def log_round(self, row: Mapping[str, object]) -> None:
        with _unless_held(path := self.path / reports.LOG_NAME):
            content = path.read_bytes() if path.exists() else b""
            if not content or reports.is_own_log(content):
                write_whole(path, reports.with_row(content, row))
            else:
                warn(f"{path} is not this run's; move it to get a new one")

    def write_curve(self, state: State) -> None:
        for name, render in reports.CURVE_FILES.items() if state.points else ():
            with _unless_held(path := self.path / name):
                if path.exists() and not reports.is_own_curve(path, state.points):
                    warn(f"{path} was edited; move it to get a new one")
                else:
                    write_whole(path, render(state.points).encode())
