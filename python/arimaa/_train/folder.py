"""The files of a training run. Each is replaced whole, so a run may be killed at any moment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from arimaa._base import checks
from arimaa._base.files import replacing, try_lock
from arimaa._base.types import Seed
from arimaa._data import row_groups, storage
from arimaa._data.dataset import Dataset
from arimaa._data.shard import Shard
from arimaa._play.network import Network
from arimaa._train import curve

_VERSION = 1
_CHECKPOINTS_KEPT = 3


@dataclass
class State:
    seed: Any
    # The checksum of the network that the run began from, if it was given one.
    origin: str | None
    # How often the run has been started, and its rounds in all.
    starts: int = 0
    rounds: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    games: int = 0
    rows: int = 0
    points: list[curve.Point] = field(default_factory=list)


class Folder:
    def __init__(self, path: str) -> None:
        if "://" in path:
            raise ValueError(f"a training run needs a local folder, not {path}")
        self.path = Path(path).absolute()
        self.games, self.network = self.path / "games", self.path / "network.safetensors"
        self._state, self._lock = self.path / "state.json", self.path / ".lock"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folder, keeps other runs out of it, and clears what a killed one left."""
        ours = [self._state, self.games, self.network, self.path / "checkpoints"]
        if not self._state.exists() and (others := [path for path in ours if path.exists()]):
            raise FileExistsError(f"{others[0]} is not from a training run; choose another folder")
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock.open("a") as lock:
            if try_lock(lock.fileno()) is False:
                raise BlockingIOError(f"another process is training in {self.path}")
            for leftover in self.games.glob(".*.tmp"):
                leftover.unlink()
            yield

    def resume(self, network: Network | None, seed: Seed) -> tuple[State, Network]:
        """The run that the folder holds, or else a new one that begins from `network`."""
        origin = None if network is None else network._weights.checksum()
        state = self._read() if self._state.exists() else State(checks.plain_seed(seed), origin)
        if self.network.exists():
            current = Network.load(self.network)
            if origin not in (None, state.origin, current._weights.checksum()):
                raise ValueError(
                    f"{self.path} holds a run that began from another network; give none to "
                    "resume it, or choose another folder"
                )
        elif state.rounds:
            raise FileNotFoundError(f"{self.network} is missing, so the run cannot be resumed")
        else:
            state.origin = origin
            current = Network(state.seed) if network is None else Network._of(network._weights)
        state.starts += 1
        self.write_state(state)
        self.save(state, current)
        return state, current

    def _read(self) -> State:
        try:
            saved = json.loads(self._state.read_bytes())
            if (version := saved.pop("version")) <= _VERSION:
                return State(**saved | {"points": [curve.Point(*p) for p in saved["points"]]})
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ValueError(f"{self._state} is damaged, or not from a training run") from error
        raise ValueError(f"{self._state} has format {version}, which needs a newer release")

    def write_state(self, state: State) -> None:
        with replacing(self._state) as file:
            file.write(json.dumps({"version": _VERSION, **asdict(state)}).encode())

    def save(self, state: State, network: Network) -> None:
        network.save(self.network)
        self.write_state(state)

    def checkpoint(self, number: int) -> Path:
        """Where the network of a point of the curve is, while it is among the last few."""
        return self.path / "checkpoints" / f"{number:04}.safetensors"

    def add_point(self, state: State, network: Network, point: curve.Point) -> None:
        path = self.checkpoint(len(state.points))
        path.parent.mkdir(exist_ok=True)
        network.save(path)
        state.points.append(point)
        self.write_state(state)
        for name, text in [("curve.csv", curve.as_csv), ("curve.svg", curve.as_svg)]:
            with replacing(self.path / name) as file:
                file.write(text(state.points).encode())
        for number in range(len(state.points) - _CHECKPOINTS_KEPT):
            self.checkpoint(number).unlink(missing_ok=True)

    def window(self, rows: int) -> Dataset:
        """The newest shards that make up this many rows. Older ones are deleted."""
        kept = []
        for path in reversed(storage.list_shards(str(self.games))):
            with suppress(FileNotFoundError):
                if rows > 0:
                    kept += row_groups.parts_of(shard := Shard.open(path, may_vanish=True))
                    rows -= sum(shard.group_rows)
                else:
                    os.remove(path)
        return Dataset._of(kept)
