"""The files of a training run. Each is replaced whole, so a run may be killed at any moment.

Nothing in the folder that the run did not write is ever replaced, deleted or learnt from.
"""

from __future__ import annotations

import enum
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from arimaa._base import checks
from arimaa._base.errors import DatasetError
from arimaa._base.files import lock_file, replacing
from arimaa._base.types import Seed
from arimaa._data import row_groups, storage
from arimaa._data.dataset import Dataset, dataset_of
from arimaa._data.selection import Selection
from arimaa._data.shard import Shard, read_footer
from arimaa._data.shard_writer import ShardWriter, seed_mark
from arimaa._play.network import Network, network_with
from arimaa._searchers.weights import weights_of
from arimaa._train import curve

_VERSION = 2
_CHECKPOINTS_KEPT = 3
# The key under which a shard's footer has the id of its run.
_RUN_KEY = "training run"


class Purpose(enum.IntEnum):
    """The parts of a round that each have their own seed. Shards store that of GAMES."""

    GAMES = 0
    STARTS = 1
    FIT = 2
    RATING = 3


@dataclass
class State:
    """What state.json holds. Its keys are these names, so they never change."""

    seed: Any
    # The checksum of the network that the run began from, if it was given one.
    origin: str | None
    # Tells the run's shards from those of any other, even with the same seed.
    run_id: str = field(default_factory=lambda: os.urandom(8).hex())
    # How often the run was started in format 1. Those shards have no run id, only the run's seed.
    starts_without_id: int = 0
    # How often the run has been started, and its rounds in all.
    starts: int = 0
    rounds: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    games: int = 0
    rows: int = 0
    points: list[curve.Point] = field(default_factory=list)
    # The checksums that network.safetensors may have: two while it is replaced, none in format 1.
    networks: list[str] = field(default_factory=list)

    def seed_for(self, purpose: Purpose) -> Seed:
        """The seed of one part of the current round."""
        return self.seed, self.starts, self.rounds, int(purpose)

    def has_written(self, shard: str) -> bool:
        if not storage.NAME.fullmatch(storage.shard_name(shard)):
            return False
        about = read_footer(shard)
        match about.seed:
            case (seed, int(start), _, Purpose.GAMES) if (
                not about.job and start <= self.starts_without_id
            ):
                return bool(seed == self.seed)
        return about.job.get(_RUN_KEY) == self.run_id


def _in_the_way(path: Path) -> FileExistsError:
    return FileExistsError(
        f"{path} is not from this training run; move it, or choose another folder"
    )


class Folder:
    """A run's folder: its state, network, games, checkpoints and curve."""

    def __init__(self, path: str) -> None:
        if "://" in path:
            raise ValueError(f"a training run needs a local folder, not {path}")
        self.path = Path(path).absolute()
        self.games, self.network = self.path / "games", self.path / "network.safetensors"
        self._checkpoints = self.path / "checkpoints"
        self._state, self._lock = self.path / "state.json", self.path / ".lock"
        self._foreign_shards: set[str] = set()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folder, and keeps other runs out of it."""
        if self._state.exists():
            self._read()
        else:
            curves = (self.path / name for name in curve.FILES)
            for path in [self.games, self.network, self._checkpoints, *curves]:
                if os.path.lexists(path):
                    raise _in_the_way(path)
        self.path.mkdir(parents=True, exist_ok=True)
        with lock_file(str(self._lock), f"another process is training in {self.path}"):
            yield

    def resume(self, network: Network | None, seed: Seed) -> tuple[State, Network]:
        """The run that the folder holds, or else a new one that begins from `network`."""
        origin = None if network is None else weights_of(network).checksum()
        state = self._read() if self._state.exists() else State(checks.plain_seed(seed), origin)
        if seed is not None and seed != state.seed:
            raise ValueError(
                f"{self.path} holds a run with seed {state.seed}, not {seed}; give no seed to "
                "resume it, or choose another folder"
            )
        self._check_own_files(state)
        if self.network.exists():
            current = self._load_own_network(state)
            if origin not in (None, state.origin, weights_of(current).checksum()):
                raise ValueError(
                    f"{self.path} holds a run that began from another network; give none to "
                    "resume it, or choose another folder"
                )
        elif state.rounds:
            raise FileNotFoundError(f"{self.network} is missing, so the run cannot be resumed")
        else:
            state.origin = origin
            current = Network(state.seed) if network is None else network_with(weights_of(network))
        if self.games.is_dir():
            storage.clear_staged(str(self.games), "", seed_mark(state.seed_for(Purpose.GAMES)))
        state.starts += 1
        self.save(state, current)
        return state, current

    def _load_own_network(self, state: State) -> Network:
        network = Network.load(self.network)
        if state.networks and weights_of(network).checksum() not in state.networks:
            raise FileExistsError(
                f"{self.network} is not the network that this training run saved; put that one "
                "back, or begin from this one in another folder"
            )
        return network

    def _check_own_files(self, state: State) -> None:
        """Refuses someone else's file under a name that the run is yet to write."""
        for name, (_, signature) in curve.FILES.items():
            path = self.path / name
            if path.exists() and signature not in path.read_text("utf-8", "replace"):
                raise _in_the_way(path)
        # After a kill, the table may lack the last points.
        table = self.path / "curve.csv"
        written = table.read_text("utf-8", "replace") if table.exists() else ""
        if not curve.as_csv(state.points).startswith(written):
            raise FileExistsError(
                f"{table} has changed since this training run wrote it; move it, and the run "
                "will write its own again"
            )
        for path in self._checkpoints.glob("*.safetensors"):
            if re.fullmatch("[0-9]{4,}", path.stem) and int(path.stem) >= len(state.points):
                raise _in_the_way(path)

    def _read(self) -> State:
        damaged = ValueError(f"{self._state} is damaged, or not from a training run")
        try:
            saved = json.loads(self._state.read_bytes())
        except ValueError as error:
            raise damaged from error
        match saved:
            case {"version": int(version)} if version > _VERSION:
                raise ValueError(f"{self._state} has format {version}, which needs a newer release")
            case {"version": int(version), "starts": int(starts), "points": list(points)}:
                fields: dict[Any, Any] = dict(saved)
                del fields["version"]
                if version == 1:
                    fields["starts_without_id"] = starts
                # Only the file's own names and values can cause these errors.
                with suppress(TypeError, KeyError):
                    fields["seed"] = checks.plain_seed(fields["seed"])
                    fields["points"] = [curve.Point(*point) for point in points]
                    return State(**fields)
        raise damaged

    def write_state(self, state: State) -> None:
        with replacing(self._state) as file:
            file.write(json.dumps({"version": _VERSION, **asdict(state)}).encode())

    def save(self, state: State, network: Network) -> None:
        """The state lists both networks while the file is replaced, so a kill leaves it valid."""
        old = [self._load_own_network(state)] if self.network.exists() else []
        state.networks = [weights_of(each).checksum() for each in [*old, network]]
        self.write_state(state)
        network.save(self.network)
        state.networks = state.networks[-1:]
        self.write_state(state)

    def checkpoint(self, number: int) -> Path:
        """The path of the network that this point of the curve rated. Only the last few exist."""
        return self._checkpoints / f"{number:04}.safetensors"

    def add_point(self, state: State, network: Network, point: curve.Point) -> None:
        self._check_own_files(state)
        state.points.append(point)
        self.write_state(state)
        self._checkpoints.mkdir(exist_ok=True)
        network.save(self.checkpoint(len(state.points) - 1))
        for name, (render, _) in curve.FILES.items():
            with replacing(self.path / name) as file:
                file.write(render(state.points).encode())
        if len(state.points) > _CHECKPOINTS_KEPT:
            self.checkpoint(len(state.points) - _CHECKPOINTS_KEPT - 1).unlink(missing_ok=True)

    def writer(self, state: State) -> ShardWriter:
        """A writer for the current round's games, which marks its shards as this run's."""
        writer = ShardWriter(self.games, state.seed_for(Purpose.GAMES))
        writer.describe_job = lambda _: {_RUN_KEY: state.run_id}
        return writer

    def window(self, state: State, rows: int) -> Dataset:
        """The replay buffer: the run's newest shards, up to `rows`. Older ones are deleted."""
        kept = []
        for path in reversed(storage.list_shards(str(self.games))):
            with suppress(FileNotFoundError):
                if not self._is_own(state, path):
                    continue
                if rows > 0:
                    kept += row_groups.parts_of(shard := Shard.open(path, may_vanish=True))
                    rows -= sum(shard.group_rows)
                else:
                    os.remove(path)
        return dataset_of(Selection(kept))

    def _is_own(self, state: State, shard: str) -> bool:
        """Whether this run wrote the shard. One whose footer is unreadable counts as foreign."""
        with suppress(DatasetError):
            if shard not in self._foreign_shards and state.has_written(shard):
                return True
        self._foreign_shards.add(shard)
        return False
