"""Training data."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import DatasetError
from arimaa._base.public import public
from arimaa._base.types import Batch, Path, Seed
from arimaa._data import importing, row_groups, schema, storage
from arimaa._data.row_groups import Part
from arimaa._data.shard import Shard, blaming
from arimaa._data.writer import Writer
from arimaa._records.game import Game

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

WINDOW_ROWS = 2**18
# Counting results reads every shard, which is too slow for a display beyond this many rows.
_MOST_ROWS_TO_COUNT = 5_000_000


@public
class Dataset:
    """The games in one or more folders of shards, a row for each decision.

    `paths` are folders, shard files or URIs. The dataset holds what they do now, and reads rows
    only when asked; `len(data)` is their number. `newest` keeps that many of the games that
    finished last. A shard that is damaged or too new raises DatasetError, at once or when its
    rows are read; with `errors="skip"`, every shard is checked in full now, and such shards are
    left out with a warning and listed in `skipped`.
    """

    skipped: list[DatasetError]
    _parts: list[Part]

    def __init__(
        self,
        paths: Path | Iterable[Path],
        *more_paths: Path,
        newest: int | None = None,
        errors: Literal["raise", "skip"] = "raise",
    ) -> None:
        skip = checks.choice("errors", errors, "raise", "skip") == "skip"
        locations = list(map(storage.absolute, checks.paths(paths) + checks.paths(more_paths)))
        sources = [shard for location in locations for shard in storage.list_shards(location)]
        for folder in () if sources else locations:
            if inner := storage.inner_datasets(folder):
                warnings.warn(f"{folder} holds no shards, but {inner[0]} does", stacklevel=2)
        self._open(dict.fromkeys(sources), skip=skip, verify=skip)
        if newest is not None:
            self._keep_newest(checks.count("newest", newest, 0))

    def _open(self, sources: Iterable[str | bytes], *, skip: bool, verify: bool) -> None:
        self._parts, self.skipped = [], []
        for source in sources:
            try:
                parts = row_groups.parts_of(Shard.open(source))
                for part in parts if verify else ():
                    part.read(schema.schema(part.shard.version).names)
                self._parts += parts
            except DatasetError as error:
                if not skip:
                    raise
                self.skipped.append(error)
                warnings.warn(f"skipped a shard: {error}", stacklevel=3)

    @staticmethod
    def _of(parts: Iterable[Part]) -> Dataset:
        data = Dataset([])
        data._parts = list(parts)
        return data

    @staticmethod
    def _written_by(writer: Writer) -> Dataset:
        """Someone else's damaged shard is no reason to withhold the result of a long job."""
        data = Dataset([])
        stored = [] if writer.folder is None else storage.list_shards(writer.folder)
        data._open([*stored, *writer.in_memory], skip=True, verify=False)
        return data

    @staticmethod
    def from_games(
        games: Iterable[Game], out: Path | None = None, *, progress: bool | None = None
    ) -> Dataset:
        """Turn recorded games into rows, in the same format as self-play's.

        `out`, `progress` and exceptions are as for `self_play`. Each action played is its own
        policy. Rows stop where today's rules end the game, and take today's result. A game without
        a move to learn from is left out with a warning.
        """
        writer = Writer(out)
        with collecting(writer):
            importing.add_games([games] if isinstance(games, Game) else games, writer, progress)
        return Dataset._written_by(writer)

    def split(self, fraction: float = 0.1, *, seed: Seed = 0) -> tuple[Dataset, Dataset]:
        """A training set, and a validation set with about this fraction of the games.

        A game's actions and the seed decide its side, so it stays there as the dataset grows or is
        imported again, and copies of a game are never on both.
        """
        fraction = checks.real("fraction", fraction, 0, 1)
        if not self._parts:
            return Dataset([]), Dataset([])
        key = _core.seed_key(seed)
        lots, lengths = zip(*(part.lots(key) for part in self._parts), strict=True)
        held_out = np.concatenate(lots) < fraction
        training, validation = (
            row_groups.select(self._parts, lengths, m) for m in (~held_out, held_out)
        )
        return Dataset._of(training), Dataset._of(validation)

    def _keep_newest(self, games: int) -> None:
        if self._parts:
            tables, lengths = zip(*(part.by_game("finished") for part in self._parts), strict=True)
            finished = np.concatenate([table["finished"].to_numpy() for table in tables])
            chosen = np.zeros(len(finished), bool)
            chosen[np.argsort(finished, kind="stable")[::-1][:games]] = True
            self._parts = list(row_groups.select(self._parts, lengths, chosen))

    def __len__(self) -> int:
        return sum(part.rows for part in self._parts)

    @property
    def num_games(self) -> int:
        """The number of games."""
        whole = Counter(part.shard for part in self._parts if part.kept is None)
        known = {shard for shard, groups in whole.items() if groups == len(shard.group_rows)}
        others = (part for part in self._parts if part.shard not in known)
        return sum(shard.games for shard in known) + sum(
            len(p.kept or p.by_game()[1]) for p in others
        )

    @property
    def seeds(self) -> list[Any]:
        """The seeds of the self-play runs that the games come from."""
        seeds = dict.fromkeys(part.shard.seed for part in self._parts)
        return [seed for seed in seeds if seed is not None]

    def games(self) -> Iterator[Game]:
        """Every game, in the order stored."""
        for part in self._parts:
            with blaming(part.shard.source):
                yield from part.games()

    def info(self) -> dict[str, Any]:
        """Counts of games, rows and shards, games by winner and by ending, and lengths in plies."""
        winners, endings, lengths = Counter[str](), Counter[str](), Counter[int]()
        for part in self._parts:
            games, _ = part.by_game("winner", "termination", "plies")
            winners.update(winner or "none" for winner in games["winner"].to_pylist())
            endings.update(ending or "unfinished" for ending in games["termination"].to_pylist())
            lengths.update(games["plies"].to_pylist())
        plies = np.repeat(list(lengths), list(lengths.values())) if lengths else np.zeros(1, int)
        return {
            "games": lengths.total(),
            "rows": len(self),
            "shards": len({part.shard for part in self._parts}),
            "winners": dict(winners.most_common()),
            "endings": dict(endings.most_common()),
            "plies": {
                "min": int(plies.min()),
                "median": float(np.median(plies)),
                "mean": float(plies.mean()),
                "max": int(plies.max()),
            },
        }

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool = True,
        mirror: bool = True,
        seed: Seed = None,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        drop_last: bool = False,
        window: int = WINDOW_ROWS,
    ) -> Iterator[Batch]:
        """One pass over the rows, as `Batch`es of fresh arrays.

        `shuffle` visits groups of games in random order and mixes about `window` rows at a time,
        which bounds memory at some 200 bytes for each. `mirror` swaps left and right in a random
        half of the rows. The last batch may be short, unless `drop_last` leaves it out.
        """
        return self._batches(
            batch_size, shuffle, mirror, seed, dtype, channels_last, drop_last, window
        )

    def _batches(
        self,
        batch_size: int,
        shuffle: bool,
        mirror: bool,
        seed: Seed,
        dtype: DTypeLike,
        channels_last: bool,
        drop_last: bool,
        window: int,
        share: tuple[int, int] = (0, 1),
    ) -> Iterator[Batch]:
        """Readers that agree on the seed and the count in `share` divide the rows between them."""
        batch_size = checks.count("batch_size", batch_size, 1)
        window = checks.count("window", window, 1) if shuffle else 1
        key, parts = _core.seed_key(seed), self._parts
        stream = _core.seed_key((key, share[0]))
        rows = _core.Window(Batch._fields, shuffle, mirror, stream, dtype, channels_last)
        if shuffle:
            parts = [parts[i] for i in np.random.default_rng(key).permutation(len(parts))]

        shared = row_groups.share(parts, *share)
        turns = row_groups.refill(rows, shared, window, batch_size, drop_last=drop_last)
        return (Batch(*rows.draw(batch_size)) for _ in turns)

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables

        rows = []
        if 0 < len(self) <= _MOST_ROWS_TO_COUNT:
            info = self.info()
            rows = [
                ("Winners", tables.shares(info["winners"])),
                ("Endings", tables.shares(info["endings"])),
                ("Lengths", "{min} to {max} moves, median {median:g}".format(**info["plies"])),
            ]
        return tables.table(f"Dataset of {self.num_games:,} games, {len(self):,} rows", rows)

    def __repr__(self) -> str:
        return f"<Dataset: {self.num_games:,} games, {len(self):,} rows>"

    def __getstate__(self) -> tuple[Any, ...]:
        shards = {shard: index for index, shard in enumerate({p.shard: 0 for p in self._parts})}
        parts = [(shards[part.shard], *part[1:]) for part in self._parts]
        return 1, [tuple(shard) for shard in shards], parts

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        match state:
            case (1, list(shards), list(parts)):
                opened = [Shard(*shard) for shard in shards]
                self._parts = [Part(opened[shard], *rest) for shard, *rest in parts]
                self.skipped = []
            case _:
                raise ValueError("this pickled Dataset is damaged, or needs a newer release")


@contextmanager
def collecting(writer: Writer) -> Iterator[None]:
    """Commits a job's last games, and hangs all that it finished on any exception."""
    try:
        yield
        writer.commit()
    except BaseException as error:
        place = "" if writer.folder is None else f" in {writer.folder} and"
        note = f"The finished games are kept{place} in this exception's `dataset` attribute."
        try:
            writer.commit()
        except OSError as failure:
            note = (
                f"The last {len(writer.games)} games could not be written ({failure}). "
                "This exception's `dataset` attribute holds them, with the others."
            )
            writer.commit(to_memory=True)
        try:
            dataset = Dataset._written_by(writer)
        except OSError:
            writer.folder = None
            dataset = Dataset._written_by(writer)
        error.dataset = dataset  # type: ignore[attr-defined]
        error.add_note(note)
        raise
