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
    """The games in one or more folders of shards, with a row for each decision.

    The dataset holds what the folders do now, and reads rows only when asked. `len(data)` is their
    number. With `newest` or `errors="skip"`, shards may be deleted meanwhile.

    Args:
        paths: A folder, a shard's file or a URI, or a list of these.
        *more_paths: Further folders, files or URIs.
        newest: Keep only this many games: those that finished last.
        errors: What becomes of a shard that is damaged or too new. With "raise" it is an error, at
            once or when its rows are read. With "skip" all shards are checked in full now, and such
            ones are left out with a warning and listed in `skipped`.

    Raises:
        DatasetError: A shard is damaged or too new, and `errors` is "raise".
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

        Each action played is its own policy. Rows stop where today's rules end the game, and take
        today's result. A game without a move to learn from is left out with a warning. If anything
        is raised, the games so far are kept, and the exception's `dataset` attribute holds them.

        Args:
            games: The games, as from `read_games`.
            out: A folder or URI to add the games to. One that it holds already, with the same tags
                and moves, is not added again. `None` keeps them in memory.
            progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

        Returns:
            All that `out` then holds.
        """
        writer = ShardWriter(out)
        with collecting(writer):
            games = [games] if isinstance(games, Game) else games
            importing.add_games(games, writer, WriterSelection(writer).parts, progress)
        return written_by(writer)

    def split(self, fraction: float = 0.1, *, seed: Seed = 0) -> tuple[Dataset, Dataset]:
        """A training set and a validation set, of whole games.

        A game's actions and the seed decide its side, so it stays there as the dataset grows or is
        imported again, and copies of a game are never on both.

        Args:
            fraction: About what share of the games goes into the validation set.
            seed: An integer, or a tuple of integers, that decides the split.
        """
        fraction = checks.real("fraction", fraction, 0, 1)
        training, validation = self._selection.split(fraction, _core.seed_key(seed))
        return dataset_of(training), dataset_of(validation)

    def filter(self, keep: Callable[[Game], object]) -> Dataset:
        """The games that pass a test. No row is copied.

        Args:
            keep: A function of a `Game` that is true for those to keep. It is called now. A game's
                moves are replayed only if it asks for them, so a test of tags is fastest.
        """
        checks.instance("keep", keep, Callable, "a function of a Game")
        return dataset_of(self._selection.filter(keep))

    def with_columns(self, /, **columns: Callable[[Game, Color], ArrayLike]) -> Dataset:
        """The same rows with further fields for `arrays`, such as each player's rating.

        No row is copied, and nothing is written. To read such a field with mirroring, give `arrays`
        its rule, as in `mirror={"rating": "none"}`.

        Args:
            **columns: For each new field, a function of a `Game` and a `Color`. It is called now,
                once for each game and side, and a row gets the value of its side to move. The
                values are numbers, booleans or arrays of one shape, and the field has their common
                NumPy type.
        """
        return dataset_of(labelling.with_columns(self._selection, columns))

    def weighted(
        self,
        *,
        policy: Callable[[Game, Color], float] | None = None,
        value: Callable[[Game, Color], float] | None = None,
    ) -> Dataset:
        """The same rows, with `policy_weight` and `value_weight` multiplied by factors of yours.

        Each function is called now, once for each game and side, and returns a boolean or a finite
        number from 0 up. Rows with a weight of 0 are still read, whereas `filter` leaves whole
        games out.

        Args:
            policy: A function of a `Game` and a `Color` that gives the factor on that side's
                `policy_weight`.
            value: A function of a `Game` and a `Color` that gives the factor on that side's
                `value_weight`.
        """
        return dataset_of(labelling.weighted(self._selection, policy, value))

    @staticmethod
    def mix(weighted: Iterable[tuple[Dataset, float]]) -> Dataset:
        """Several datasets as one, each with its share of the rows of an epoch.

        An epoch is as long as all of them together, so one with few rows for its share is repeated,
        and of one with many the seed picks some. `games` and `info` ignore the shares.

        Args:
            weighted: Pairs of a dataset and its share, such as `[(a, 1), (b, 3)]`.
        """
        pairs = []
        for pair in weighted:
            if not (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[0], Dataset)):
                raise TypeError(f"mix takes pairs of a Dataset and its share, not {pair!r}")
            pairs.append((pair[0]._selection, checks.real("a share", pair[1], 0, 1e30)))
        return dataset_of(Selection.mix(pairs))

    def sample_boards(self, count: int, *, seed: Seed = None) -> list[Board]:
        """Boards drawn at random from the starts of turns after set-up, each with its history.

        Args:
            count: How many boards to draw.
            seed: An integer, or a tuple of integers, that decides all that is random. `None` draws
                one.
        """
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

        Each position is searched with its true history. Ids, results and all further columns stay,
        and every row with a choice gets a policy weight of 1. If anything is raised, Ctrl-C
        included, the finished games are kept, and the exception's `dataset` attribute holds them.

        Args:
            evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8)
                to logits (N, 273) and values (N,). `None` is the built-in network. An `Engine` with
                a limit of nodes brings its own evaluator and search.
            out: A folder or URI to add the games to. The same call again searches only the games
                that it lacks. `None` keeps them in memory.
            simulations: How many simulations each row gets.
            seed: An integer, or a tuple of integers, that decides the noise. It matters only with a
                `temperature` above 0.
            temperature: Scales the search's noise. With 0 there is none.
            algorithm: The tree search: "gumbel", "puct", or a `Gumbel` or `PUCT` with other
                constants.
            batch_size: The most positions that `evaluate` gets in one call.
            pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
            dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or
                bool.
            channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
            cache_size: How many answers of `evaluate` are remembered, so that a position that comes
                again is not evaluated again. With 0, none are.
            threads: How many threads to use. `None` is one for each core. The results do not depend
                on it.
            resume: Says that the evaluator is the same as when `out` was begun, where that cannot
                be known, as for one with random outputs.
            progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

        Returns:
            All that `out` then holds.

        Raises:
            ValueError: `out` holds the original games, or a reanalysis with another evaluator or
                setting. Or the dataset is from `with_columns` or `weighted`: call those on the
                result.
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

        Args:
            batch_size: The rows of each batch. The last may have fewer.
            shuffle: Whether to visit groups of games in random order, and mix their rows.
            mirror: Whether to swap left and right in a random half of the rows. `None` follows
                `shuffle`.
            seed: An integer, or a tuple of integers, that decides the order and the mirroring.
                `None` draws one.
            dtype: The type of the observations: float32, float16, uint8 or bool.
            channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
            drop_last: Whether to leave out a last batch that is short.
            window: About how many rows are mixed at a time. Each takes some 350 bytes of memory.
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
        """One pass over the rows, as dicts of the named fields.

        A field is one of a `Batch`, a column of your own, or one of these, for the row's mover:

        - `moves_left`: int32, the game's plies less the row's.
        - `td_value`: float32, `search_value` blended by `td_lambda` with the following rows'.
        - `reply`: int64, the opponent's next action in the opponent's frame, or -1.
        - `final_pieces`: (12, 8, 8), the pieces of the game's last board.
        - `mirrored`: bool, whether the row was mirrored.
        - `board`: objects, the row's `Board` with its history. It is many times slower than the
          rest.

        Your own columns are mirrored with their rows, by the rules that their `Writer` was given.

        Args:
            batch_size: The rows of each batch. The last may have fewer.
            fields: The names of the fields to read. By default they are those of a `Batch`.
            td_lambda: How `td_value` is blended: at 0 it is the search's value, and at 1 the game's
                result.
            unroll: If it is given, each field has a second axis of that many consecutive rows of a
                game. The further field `valid` marks those before its end, and the others are zero.
            shuffle: Whether to visit groups of games in random order, and mix their rows.
            mirror: Whether to swap left and right in a random half of the rows. `None` follows
                `shuffle`. A dict from your own columns to their rules, as `Writer` takes it, turns
                mirroring on and overrides the stored rules.
            seed: An integer, or a tuple of integers, that decides the order and the mirroring.
                `None` draws one.
            dtype: The type of the observations: float32, float16, uint8 or bool.
            channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
            drop_last: Whether to leave out a last batch that is short.
            window: About how many rows are mixed at a time. Each takes some 350 bytes of memory.

        Raises:
            ValueError: A field is unknown, or mirroring is on and a column of yours has no rule.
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
    checks.instance(name, data, Dataset)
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
