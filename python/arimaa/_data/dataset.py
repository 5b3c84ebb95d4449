"""Training data."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from arimaa import _core
from arimaa._base import checks, hooks
from arimaa._base.errors import DatasetError
from arimaa._base.public import public
from arimaa._base.types import Array, Batch, Path, Seed
from arimaa._core import Board
from arimaa._data import epochs, importing, row_groups, sampling, storage, summary
from arimaa._data.opening import Opener
from arimaa._data.own_columns import OwnColumn
from arimaa._data.row_groups import Part
from arimaa._data.shard import Shard
from arimaa._data.shard_writer import ShardWriter
from arimaa._data.streaming import TD_LAMBDA, WINDOW_ROWS, Streaming, field_names
from arimaa._records.game import Game

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# Counting results reads every shard, which is too slow for a display beyond this many rows.
_MOST_ROWS_TO_COUNT = 5_000_000
# The result of a job in a folder with more shards opens them only when it is used.
_MOST_SHARDS_TO_OPEN = 32


@public
class Dataset:
    """The games in one or more folders of shards, a row for each decision.

    `paths` are folders, shard files or URIs. The dataset holds what they do now, and reads rows
    only when asked; `len(data)` is their number. `newest` keeps that many of the games that
    finished last. A shard that is damaged or too new raises DatasetError, at once or when its
    rows are read; with `errors="skip"`, shards are checked in full now, and such ones are left out
    with a warning and listed in `skipped`. With either argument, shards may be deleted meanwhile.
    """

    # In a mixture, the share of each of the parts' origins.
    _shares: tuple[float, ...] = ()
    _unopened: Sequence[str | bytes] = ()

    def __init__(
        self,
        paths: Path | Iterable[Path],
        *more_paths: Path,
        newest: int | None = None,
        errors: Literal["raise", "skip"] = "raise",
    ) -> None:
        skip = checks.choice("errors", errors, "raise", "skip") == "skip"
        locations = list(map(storage.absolute, checks.paths(paths) + checks.paths(more_paths)))
        may_vanish = skip or newest is not None
        sources = [s for location in locations for s in storage.list_shards(location, may_vanish)]
        for folder in () if sources else locations:
            if inner := storage.inner_datasets(folder):
                warnings.warn(f"{folder} holds no shards, but {inner[0]} does", stacklevel=2)
        sources = list(dict.fromkeys(sources))
        opener = Opener(skip=skip, verify=skip, may_vanish=may_vanish)
        if newest is None:
            self._parts = opener.parts(sources)
        else:
            self._parts = opener.newest(sources, checks.count("newest", newest, 0))
        self.skipped = opener.skipped

    def _open(self) -> None:
        """Someone else's damaged shard is no reason to withhold the result of a long job."""
        opener = Opener(skip=True, verify=False, may_vanish=True)
        self._parts, self.skipped = opener.parts(self._unopened), opener.skipped

    @functools.cached_property
    def _parts(self) -> list[Part]:
        self._open()
        return self._parts

    @functools.cached_property
    def skipped(self) -> list[DatasetError]:
        """What is wrong with each shard that was left out."""
        self._open()
        return self.skipped

    @staticmethod
    def _of(parts: Iterable[Part], shares: Iterable[float] = ()) -> Dataset:
        data = Dataset([])
        data._parts, data._shares = list(parts), tuple(shares)
        return data

    @staticmethod
    def _written_by(writer: ShardWriter) -> Dataset:
        """All that its folder holds, and the games that it has in memory, each once."""
        unwritten = writer.unwritten()
        stored = [] if writer.folder is None else storage.written_shards(writer.folder)
        stored = [source for source in stored if storage.shard_name(source) not in unwritten]
        data = Dataset.__new__(Dataset)
        data._unopened = [*stored, *writer.in_memory, *unwritten.values()]
        if len(stored) <= _MOST_SHARDS_TO_OPEN:
            data._open()
        return data

    @staticmethod
    def from_games(
        games: Iterable[Game], out: Path | None = None, *, progress: bool | None = None
    ) -> Dataset:
        """Turn recorded games into rows, in the same format as self-play's.

        `out`, `progress` and exceptions are as for `self_play`. Each action played is its own
        policy. Rows stop where today's rules end the game, and take today's result. A game without
        a move to learn from is left out with a warning. Games that `out` holds already, with the
        same tags and moves, are not added again.
        """
        writer = ShardWriter(out)
        with collecting(writer):
            games = [games] if isinstance(games, Game) else games
            importing.add_games(games, writer, Dataset._written_by(writer)._parts, progress)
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
        return self._select(lengths, ~held_out), self._select(lengths, held_out)

    def _select(self, lengths: Sequence[Array], chosen: Array) -> Dataset:
        return Dataset._of(row_groups.select(self._parts, lengths, chosen), self._shares)

    def filter(self, keep: Callable[[Game], object]) -> Dataset:
        """The games for which `keep(game)` is true. It asks now, and copies nothing."""
        if not callable(keep):
            raise TypeError(f"keep must be a function of a Game, not {type(keep).__name__}")
        lengths, chosen = [], []
        for part in self._parts:
            rows, answers = part.by_game()[1], [bool(keep(game)) for game in part.games()]
            lengths.append(rows[: len(answers)])
            chosen += answers
        return self._select(lengths, np.array(chosen, bool))

    @staticmethod
    def mix(weighted: Iterable[tuple[Dataset, float]]) -> Dataset:
        """Several datasets, each with its share of the rows of an epoch: `[(a, 1), (b, 3)]`.

        An epoch is as long as all of them together, so one with few rows for its share is repeated,
        and of one with many the seed picks some. `games` and `info` ignore the shares.
        """
        parts, shares = list[Part](), list[float]()
        for pair in weighted:
            if not (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[0], Dataset)):
                raise TypeError(f"mix takes pairs of a Dataset and its share, not {pair!r}")
            data, share = pair[0], checks.real("a share", pair[1], 0, 1e30)
            if share and not len(data):
                raise ValueError(f"a dataset with no rows cannot have a share of {share:g}")
            if share:
                parts += (part._replace(origin=len(shares) + part.origin) for part in data._parts)
                shares += (share * epochs.quotas(data._parts, data._shares) / len(data)).tolist()
        if not shares:
            raise ValueError("mix needs a dataset with a share above 0")
        return Dataset._of((part for part in parts if shares[part.origin]), shares)

    def sample_boards(self, count: int, *, seed: Seed = None) -> list[Board]:
        """Boards drawn at random from the starts of turns after set-up, each with its history."""
        count, rng = checks.count("count", count, 0), np.random.default_rng(_core.seed_key(seed))
        return sampling.sample_boards(self._parts, self._shares, count, rng)

    def reanalyse(
        self,
        evaluate: Any = None,
        out: Path | None = None,
        *,
        temperature: float = 0.0,
        seed: Seed = 0,
        progress: bool | None = None,
        **options: Any,
    ) -> Dataset:
        """The same games, with the policy and value that a search now finds for each row.

        Each position is searched with its true history. Ids, results and your own columns stay,
        and every row with a choice gets a policy weight of 1. `options` are those of `search`,
        such as `simulations`. `evaluate`, `out`, `progress` and exceptions are as for `self_play`.

        The same call again searches only the games that `out` lacks. A folder that holds a
        reanalysis with another evaluator or setting, or the original games, is a ValueError.
        """
        data: Dataset = hooks.reanalyse(self, evaluate, out, temperature, seed, progress, options)
        return data

    def __len__(self) -> int:
        return sum(part.rows for part in self._parts)

    @property
    def num_games(self) -> int:
        """The number of games."""
        return summary.count_games(self._parts)

    @property
    def seeds(self) -> list[Any]:
        """The seeds of the self-play runs that the games come from."""
        seeds = dict.fromkeys(part.shard.seed for part in self._parts)
        return [seed for seed in seeds if seed is not None]

    def games(self) -> Iterator[Game]:
        """Every game, in the order stored."""
        for part in self._parts:
            yield from part.games()

    def info(self) -> dict[str, Any]:
        """Counts of games, rows and shards, games by winner and by ending, and lengths in plies.

        If games were played out past a resignation, `resignations` has their number, how many that
        side won after all, and the rate.
        """
        return summary.describe(self._parts)

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool = True,
        mirror: bool | None = None,
        seed: Seed = None,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        drop_last: bool = False,
        window: int = WINDOW_ROWS,
    ) -> Iterator[Batch]:
        """One pass over the rows, as `Batch`es of fresh arrays.

        `shuffle` visits groups of games in random order and mixes about `window` rows at a time,
        which bounds memory at some 350 bytes for each. `mirror` swaps left and right in a random
        half of the rows, and by default follows `shuffle`. The last batch may be short, unless
        `drop_last` leaves it out.
        """
        named = Dataset.arrays(
            self,
            batch_size,
            shuffle=shuffle,
            mirror=mirror,
            seed=seed,
            dtype=dtype,
            channels_last=channels_last,
            drop_last=drop_last,
            window=window,
        )
        return (Batch(**arrays) for arrays in named)

    def arrays(
        self,
        batch_size: int,
        fields: Iterable[str] = Batch._fields,
        *,
        td_lambda: float = TD_LAMBDA,
        unroll: int | None = None,
        shuffle: bool = True,
        mirror: bool | Mapping[str, str] | None = None,
        seed: Seed = None,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        drop_last: bool = False,
        window: int = WINDOW_ROWS,
    ) -> Iterator[dict[str, Array]]:
        """One pass over the rows, as dicts of the named fields. The rest is as for `batches`.

        A field is one of a `Batch`, a column of your own, or one of these, for the row's mover:

        moves_left: int32, the game's plies less the row's.
        td_value: float32, `search_value` blended by `td_lambda` with the following rows'.
        reply: int64, the opponent's next action in the opponent's frame, or -1.
        final_pieces: (12, 8, 8), the pieces of the game's last board.
        mirrored: bool, whether the row was mirrored.

        Your own columns are mirrored with their rows, by the rules that their `Writer` was given.
        One that could be of actions or squares and has no rule is a ValueError. `mirror` may be a
        dict of such rules, which turns mirroring on and takes precedence over the stored ones.

        With `unroll`, each field has a second axis of that many consecutive rows of a game, and
        `valid` marks those before its end. The others are zero.
        """
        streaming = Streaming(
            batch_size=batch_size,
            fields=field_names(fields),
            td_lambda=checks.real("td_lambda", td_lambda, 0, 1),
            unroll=unroll,
            shuffle=shuffle,
            mirror=mirror,
            dtype=dtype,
            channels_last=channels_last,
            drop_last=drop_last,
            window=window,
        )
        key = _core.seed_key(seed)
        return streaming.batches(self._epoch(key, shuffle), self._parts, (key, 0))

    def _epoch(self, key: int, shuffle: bool) -> list[epochs.Run]:
        rng = np.random.default_rng(key) if shuffle else None
        return epochs.epoch(self._parts, self._shares, rng)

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
        plain = [(*shard[:5], list(map(tuple, shard.own)), shard.may_vanish) for shard in shards]
        return 3, plain, parts, self._shares

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        match state:
            case (1, list(shards), list(parts)):
                opened = [Shard(*shard) for shard in shards]
            case (2 | 3, list(shards), list(parts), tuple(shares)):
                opened = [
                    Shard(*footer)._replace(own=tuple(OwnColumn(*c) for c in own), may_vanish=may)
                    for *footer, own, may in shards
                ]
                self._shares = shares
            case _:
                raise ValueError("this pickled Dataset is damaged, or needs a newer release")
        self._parts, self.skipped = [Part(opened[shard], *rest) for shard, *rest in parts], []


@contextmanager
def collecting(writer: ShardWriter) -> Iterator[None]:
    """Commits a job's last games, however it ends."""
    try:
        yield
        writer.commit()
    except BaseException as error:
        keep_finished(writer, error)
        raise


def keep_finished(writer: ShardWriter, error: BaseException) -> None:
    """Commits what it can, and hangs all that the job finished on the exception."""
    place = "" if writer.folder is None else f" in {writer.folder} and"
    note = f"The finished games are kept{place} in this exception's `dataset` attribute."
    try:
        writer.commit()
    except Exception as failure:
        # The caller now decides what becomes of these games.
        writer.stop_timer()
        note = (
            f"The last {writer.uncommitted} games could not be written ({failure}). "
            "This exception's `dataset` attribute holds them, with the others."
        )
    try:
        dataset = Dataset._written_by(writer)
    except OSError:
        shards = map(Shard.open, writer.unwritten().values())
        dataset = Dataset._of(part for shard in shards for part in row_groups.parts_of(shard))
    error.dataset = dataset  # type: ignore[attr-defined]
    error.add_note(note)
