"""`Dataset`, the public face of stored games. Its methods check arguments and delegate."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from arimaa import _core
from arimaa._base import checks, pickles
from arimaa._base.errors import DatasetError
from arimaa._base.pickles import public
from arimaa._base.types import Array, Batch, Color, Evaluator, Path, Seed
from arimaa._core import Board
from arimaa._data import importing, labelling, selection, summary
from arimaa._data.reanalysis import Reanalysis
from arimaa._data.selection import Selection, WriterSelection
from arimaa._data.streaming import TD_LAMBDA, WINDOW_ROWS, SamplerConfig, field_names
from arimaa._engine.engine import Engine
from arimaa._evaluators.evaluators import NativeNetwork
from arimaa._games.game import Game
from arimaa._mcts.options import PUCT, Gumbel, Options
from arimaa._shards import row_groups
from arimaa._shards.shard import Shard
from arimaa._shards.shard_writer import ShardWriter

_PICKLE_FORMAT = 4


@public
class Dataset:
    """The games in one or more folders of shards, a row for each decision.

    `paths` are folders, shard files or URIs. The dataset holds what they do now, and reads rows
    only when asked; `len(data)` is their number. `newest` keeps that many of the games that
    finished last. A shard that is damaged or too new raises DatasetError, at once or when its
    rows are read; with `errors="skip"`, shards are checked in full now, and such ones are left out
    with a warning and listed in `skipped`. With either argument, shards may be deleted meanwhile.
    """

    def __init__(
        self,
        paths: Path | Iterable[Path],
        *more_paths: Path,
        newest: int | None = None,
        errors: Literal["raise", "skip"] = "raise",
    ) -> None:
        skip = checks.choice("errors", errors, "raise", "skip") == "skip"
        locations = checks.paths(paths) + checks.paths(more_paths)
        newest = None if newest is None else checks.count("newest", newest, 0)
        self._selection = Selection.open(locations, newest, skip)

    @functools.cached_property
    def skipped(self) -> list[DatasetError]:
        """What is wrong with each shard that was left out."""
        return self._selection.skipped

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
            importing.add_games(games, writer, WriterSelection(writer).parts, progress)
        return written_by(writer)

    def split(self, fraction: float = 0.1, *, seed: Seed = 0) -> tuple[Dataset, Dataset]:
        """A training set, and a validation set with about this fraction of the games.

        A game's actions and the seed decide its side, so it stays there as the dataset grows or is
        imported again, and copies of a game are never on both.
        """
        fraction = checks.real("fraction", fraction, 0, 1)
        training, validation = self._selection.split(fraction, _core.seed_key(seed))
        return dataset_of(training), dataset_of(validation)

    def filter(self, keep: Callable[[Game], object]) -> Dataset:
        """The games for which `keep(game)` is true. It is called now; no row is copied.

        A game's moves are replayed only if `keep` asks for them, so a test of tags is fastest.
        """
        checks.instance("keep", keep, Callable, "a function of a Game")
        return dataset_of(self._selection.filter(keep))

    def with_columns(self, /, **columns: Callable[[Game, Color], ArrayLike]) -> Dataset:
        """The same rows with further fields for `arrays`, such as each player's rating.

        Each function is called now, once for each game and side, and a row gets the value of its
        side to move. The values are numbers, booleans or arrays of one shape, and the field has
        their common NumPy type. No row is copied, and nothing is written. To read a field with
        mirroring, give `arrays` its rule, as in `mirror={"rating": "none"}`.
        """
        return dataset_of(labelling.with_columns(self._selection, columns))

    def weighted(
        self,
        *,
        policy: Callable[[Game, Color], float] | None = None,
        value: Callable[[Game, Color], float] | None = None,
    ) -> Dataset:
        """The same rows, with `policy_weight` and `value_weight` multiplied by these factors.

        The functions are called as by `with_columns`, and return a boolean or a finite number from
        0 up. Rows with a weight of 0 are still read; `filter` leaves whole games out.
        """
        return dataset_of(labelling.weighted(self._selection, policy, value))

    @staticmethod
    def mix(weighted: Iterable[tuple[Dataset, float]]) -> Dataset:
        """Several datasets, each with its share of the rows of an epoch: `[(a, 1), (b, 3)]`.

        An epoch is as long as all of them together, so one with few rows for its share is repeated,
        and of one with many the seed picks some. `games` and `info` ignore the shares.
        """
        pairs = []
        for pair in weighted:
            if not (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[0], Dataset)):
                raise TypeError(f"mix takes pairs of a Dataset and its share, not {pair!r}")
            pairs.append((pair[0]._selection, checks.real("a share", pair[1], 0, 1e30)))
        return dataset_of(Selection.mix(pairs))

    def sample_boards(self, count: int, *, seed: Seed = None) -> list[Board]:
        """Boards drawn at random from the starts of turns after set-up, each with its history."""
        count = checks.count("count", count, 0)
        rng = np.random.default_rng(_core.seed_key(seed))
        return selection.sample_boards(self._selection, count, rng)

    def reanalyse(
        self,
        evaluate: Evaluator | NativeNetwork | Engine | None = None,
        out: Path | None = None,
        *,
        simulations: int = Options.simulations,
        seed: Seed = 0,
        temperature: float = 0.0,
        algorithm: str | Gumbel | PUCT = Options.algorithm,
        batch_size: int = Options.batch_size,
        pad: bool = Options.pad,
        dtype: DTypeLike = Options.dtype,
        channels_last: bool = Options.channels_last,
        cache_size: int = Options.cache_size,
        threads: int | None = Options.threads,
        resume: bool = False,
        progress: bool | None = None,
    ) -> Dataset:
        """The same games, with the policy and value that a search now finds for each row.

        Each position is searched with its true history. Ids, results and your own columns stay,
        and every row with a choice gets a policy weight of 1. `options` are those of `search`,
        such as `simulations`. `evaluate`, `out`, `resume`, `progress` and exceptions are as for
        `self_play`.

        The same call again searches only the games that `out` lacks. A folder that holds a
        reanalysis with another evaluator or setting, or the original games, is a ValueError. So is
        a dataset from `with_columns` or `weighted`: call those on the result.
        """
        options = Options(
            simulations=simulations,
            algorithm=algorithm,
            batch_size=batch_size,
            pad=pad,
            dtype=dtype,
            channels_last=channels_last,
            cache_size=cache_size,
            threads=threads,
        )
        job = Reanalysis(self._selection, evaluate, temperature, seed, options)
        writer = ShardWriter(out)
        with collecting(writer):
            fingerprint = {} if writer.folder is None else job.fingerprint()
        with job.resuming(writer, fingerprint, resume=resume) as finished, collecting(writer):
            job.run(writer, finished, progress)
        return written_by(writer)

    def __len__(self) -> int:
        return self._selection.rows

    @property
    def num_games(self) -> int:
        """The number of games."""
        return summary.count_games(self._selection.parts)

    @property
    def seeds(self) -> list[Any]:
        """The seeds of the self-play runs that the games come from."""
        seeds = dict.fromkeys(part.shard.seed for part in self._selection.parts)
        return [seed for seed in seeds if seed is not None]

    def games(self) -> Iterator[Game]:
        """Every game, in the order stored."""
        for part in self._selection.parts:
            yield from part.games()

    def info(self) -> dict[str, Any]:
        """Counts of games, rows and shards, games by winner and by ending, and lengths in plies.

        If games were played out past a resignation, `resignations` has their number, how many that
        side won after all, and the rate.
        """
        return summary.describe(self._selection.parts)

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
        config = SamplerConfig(
            batch_size=batch_size,
            shuffle=shuffle,
            mirror=mirror,
            dtype=dtype,
            channels_last=channels_last,
            drop_last=drop_last,
            window=window,
        )
        return (Batch(**arrays) for arrays in config.one_epoch(self._selection, seed))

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
        board: objects, the row's Board with its history. It is many times slower than the rest.

        Your own columns are mirrored with their rows, by the rules that their `Writer` was given.
        With mirroring on, one that has no rule is a ValueError. `mirror` may be a dict of such
        rules, which turns mirroring on and takes precedence over the stored ones.

        With `unroll`, each field has a second axis of that many consecutive rows of a game, and
        `valid` marks those before its end. The others are zero.
        """
        config = SamplerConfig(
            batch_size=batch_size,
            fields=field_names(fields),
            td_lambda=td_lambda,
            unroll=unroll,
            shuffle=shuffle,
            mirror=mirror,
            dtype=dtype,
            channels_last=channels_last,
            drop_last=drop_last,
            window=window,
        )
        return config.one_epoch(self._selection, seed)

    def _repr_html_(self) -> str:
        title = f"Dataset of {self.num_games:,} games, {len(self):,} rows"
        return summary.html(title, self._selection)

    def __repr__(self) -> str:
        return f"<Dataset: {self.num_games:,} games, {len(self):,} rows>"

    def __getstate__(self) -> tuple[Any, ...]:
        return _PICKLE_FORMAT, *self._selection.to_state()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        pickles.check_format(self, state[0], _PICKLE_FORMAT)
        match state:
            case (1, list(), list()) | (2 | 3 | 4, list(), list(), tuple()):
                self._selection = Selection.from_state(*state[1:])
            case _:
                raise pickles.damaged(self)


# The rest is how other modules pass between a Dataset, its Selection and a job's ShardWriter.


def selection_of(data: Dataset) -> Selection:
    return data._selection


def check_has_rows(name: str, data: Dataset) -> None:
    checks.instance(f"{name}", data, Dataset)
    if not len(data):
        raise ValueError(f"{name} has no rows")


def dataset_of(selection: Selection) -> Dataset:
    data = Dataset.__new__(Dataset)
    data._selection = selection
    return data


def written_by(writer: ShardWriter) -> Dataset:
    """The result of a job: all that its folder holds, and the games that it has in memory."""
    return dataset_of(WriterSelection(writer))


@contextmanager
def collecting(writer: ShardWriter) -> Iterator[None]:
    """Commits a job's last games when the block ends. An exception gets them as its `dataset`."""
    try:
        yield
        writer.commit()
    except BaseException as error:
        keep_finished(writer, error)
        raise


def keep_finished(writer: ShardWriter, error: BaseException) -> None:
    """Commits what it can, and sets `error.dataset` to all the games that the job finished."""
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
        dataset = written_by(writer)
    except OSError:
        shards = map(Shard.open, writer.unwritten().values())
        dataset = dataset_of(Selection(p for shard in shards for p in row_groups.parts_of(shard)))
    error.dataset = dataset  # type: ignore[attr-defined]
    error.add_note(note)
