"""The shuffle window: row groups are read into it in chunks, and batches are drawn from it."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base import checks
from arimaa._base.background import BackgroundQueue
from arimaa._base.types import Array, Batch, Seed
from arimaa._data import epochs
from arimaa._data.selection import Selection
from arimaa._shards import own_columns, schema
from arimaa._shards.own_columns import OwnColumn
from arimaa._shards.row_groups import FIRST_BOARD_COLUMNS, Part, first_boards
from arimaa._shards.shard import naming_shard

T = TypeVar("T")
WINDOW_ROWS = 2**18
TD_LAMBDA = 0.8
# Each of the core's fields, and whether it needs the rest of the row's game.
_IS_DERIVED = dict(_core.Window.fields())
# The field that is no array of the core's, but a Board for each row.
BOARD = "board"


class Read(NamedTuple, Generic[T]):
    """A call that reads some rows, with their number as its size."""

    run: Callable[[], T]
    size: int


def read_ahead(reads: Iterable[Read[T]], room: int) -> Iterator[T]:
    """The results in order. Reads wait for a second thread until their sizes add up to `room`."""
    results, process = BackgroundQueue[T]("arimaa-reader"), os.getpid()
    queued, remaining = deque[Read[T]](), iter(reads)
    try:
        while process == os.getpid():
            while room > 0 and (read := next(remaining, None)):
                results.submit(read.run)
                queued.append(read)
                room -= read.size
            if not queued:
                return
            room += queued.popleft().size
            results.steal_work()
            yield results.take()
        # A forked child has no reader thread, and the queue's locks may be held for ever.
        yield from (read.run() for read in chain(queued, remaining))
    finally:
        if process == os.getpid():
            results.cancel()
            results.close(timeout=0)


def field_names(fields: str | Iterable[str]) -> tuple[str, ...]:
    """A user's `fields`, which may be one name, as a tuple without repeats."""
    names = (
        list(fields) if isinstance(fields, Iterable) and not isinstance(fields, str) else [fields]
    )
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"fields must be a list of names, not {fields!r}")
    return tuple(dict.fromkeys(names))


def _own_column(name: str, parts: Sequence[Part]) -> OwnColumn:
    """The column that every shard must have. It has a mirroring rule if all give it the same."""
    found = [(part.shard, next((c for c in part.own if c.name == name), None)) for part in parts]
    columns = [column for _, column in found if column]
    if not columns:
        own = (column.name for part in parts for column in part.own)
        names = ", ".join(dict.fromkeys([*_IS_DERIVED, BOARD, *own]))
        raise ValueError(f"there is no field {name!r}; this dataset has {names}")
    types: dict[str, str] = {}
    for shard, column in found:
        if column is None:
            is_added = any(each.name == name for part in parts for each in part.added)
            others = "with_columns gave other parts of the mix" if is_added else "other shards have"
            raise ValueError(f"{shard.name} has no column {name!r}, which {others}")
        types[str(column)] = shard.name
    if len(types) > 1:
        first, second, *_ = (f"{kind} in {shard}" for kind, shard in types.items())
        raise ValueError(f"the column {name!r} is {first} but {second}")
    return columns[0] if len(set(columns)) == 1 else columns[0]._replace(mirror=None)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SamplerConfig:
    """How rows become batches: the arguments of `Dataset.arrays`, except for the seed."""

    batch_size: int
    fields: tuple[str, ...] = Batch._fields
    td_lambda: float = TD_LAMBDA
    unroll: int | None = None
    shuffle: bool = True
    mirror: bool | Mapping[str, str] | None = None
    dtype: DTypeLike = np.float32
    channels_last: bool = False
    drop_last: bool = False
    window: int = WINDOW_ROWS

    def __post_init__(self) -> None:
        size = checks.count("batch_size", self.batch_size, 1)
        checks.real("td_lambda", self.td_lambda, 0, 1)
        if not self.fields:
            raise ValueError("fields is empty")
        if self.shuffle:
            checks.count("window", self.window, 1)
        if self.unroll is not None:
            checks.count("unroll", self.unroll, 1, max(1, min(2**12, 2**24 // size)))

    @property
    def _is_mirroring(self) -> bool:
        mirror = self.shuffle if self.mirror is None else self.mirror
        return isinstance(mirror, Mapping) or bool(mirror)

    def _own_columns(self, parts: Sequence[Part]) -> list[OwnColumn]:
        """The user's own columns among `fields`, each with the rule that it is mirrored by."""
        rules = own_columns.checked_rules(self.mirror) if isinstance(self.mirror, Mapping) else {}
        if not parts:
            return []
        known = {column.name for part in parts for column in part.own}
        if unknown := rules.keys() - known:
            raise ValueError(f"mirror names {unknown.pop()!r}, which is no column of your own")
        # A user's own column called "board" hides the field of boards.
        ours = {*_IS_DERIVED, BOARD} - (known & {BOARD})
        own = [_own_column(name, parts) for name in self.fields if name not in ours]
        if not self._is_mirroring:
            return [column._replace(mirror="none") for column in own]
        own = [column._replace(mirror=rules.get(column.name, column.mirror)) for column in own]
        for name, dtype, shape, rule in own:
            if rule is None:
                raise own_columns.refusal([c.name for c in own if c.name in rules or not c.mirror])
            own_columns.check_fit(name, rule, dtype, shape)
        return own

    def one_epoch(self, selection: Selection, seed: Seed) -> Iterator[dict[str, Array]]:
        key = _core.seed_key(seed)
        return self.batches(selection.epoch(key, self.shuffle), selection.parts, (key, 0))

    def batches(
        self, spans: Iterable[epochs.Span], parts: Sequence[Part], seed: Seed
    ) -> Iterator[dict[str, Array]]:
        """The rows of `spans`, which are from `parts`. Bad arguments raise at once."""
        names = self.fields if self.unroll is None else (*self.fields, "valid")
        own = self._own_columns(parts)
        needed = list(names)
        if any(column.mirror != "none" for column in own):
            needed.append("mirrored")
        core_fields = list(dict.fromkeys(name for name in needed if name in _IS_DERIVED))
        window = self.open_window(core_fields, own, seed)

        def draw() -> dict[str, Array]:
            drawn, boards = window.draw(self.batch_size)
            arrays = dict(zip([*core_fields, *(c.name for c in own)], drawn, strict=True))
            if boards:
                arrays[BOARD] = np.fromiter(boards, object, len(boards))
            for name, dtype, shape, rule in own:
                arrays[name] = arrays[name].view(dtype).reshape(-1, *shape)
                if rule and rule != "none":
                    own_columns.check_values(name, rule, arrays[name])
                    own_columns.mirror_rows(rule, arrays[name], arrays["mirrored"])
            if self.unroll is None:
                return {name: arrays[name] for name in names}
            return {n: arrays[n].reshape(-1, self.unroll, *arrays[n].shape[1:]) for n in names}

        # The next window's rows are read while this one's are drawn.
        ahead = min(self.window, WINDOW_ROWS) if self.shuffle else 1
        chunks = read_ahead(self.chunk_reads(window, spans, own), ahead)
        return (draw() for _ in self.refill(window, chunks))

    def open_window(self, fields: Sequence[str], own: list[OwnColumn], seed: Seed) -> _core.Window:
        """An empty window that decodes these fields of the core's, and carries `own` columns."""
        return _core.Window(
            fields,
            own_widths=[column.width for column in own],
            shuffle=self.shuffle,
            mirror=self._is_mirroring,
            seed=_core.seed_key(seed),
            dtype=self.dtype,
            channels_last=self.channels_last,
            td_lambda=self.td_lambda,
            unroll=self.unroll or 1,
        )

    def refill(self, window: _core.Window, chunks: Iterable[_core.ShuffledChunk]) -> Iterator[None]:
        """Pushes the chunks into the window, and yields whenever a batch should be drawn."""
        for chunk in chunks:
            if len(window) >= (self.window if self.shuffle else 1):
                while len(window) >= self.batch_size:
                    yield
            window.push(chunk)
        while len(window) >= (self.batch_size if self.drop_last else 1):
            yield

    def chunk_reads(
        self, window: _core.Window, spans: Iterable[epochs.Span], own: Sequence[OwnColumn] = ()
    ) -> Iterator[Read[_core.ShuffledChunk]]:
        """For each span, a call that reads it into a new chunk, on any thread."""
        for span in spans:
            read = functools.partial(self._read, window.new_chunk(), span, own)
            yield Read(read, size=max(span.rows, span.part.rows))

    def _read(
        self, chunk: _core.ShuffledChunk, span: epochs.Span, own: Sequence[OwnColumn]
    ) -> _core.ShuffledChunk:
        with naming_shard(span.part.shard.source):
            self._fill(chunk, span, own)
        return chunk

    def _fill(
        self, chunk: _core.ShuffledChunk, span: epochs.Span, own: Sequence[OwnColumn]
    ) -> None:
        """Reads a span's rows, with what derived fields need to know of their whole games."""
        part = span.part
        plies = []
        last_boards = {}
        columns = [*schema.training_columns(part.shard.version), *(column.name for column in own)]
        needs_boards = BOARD in self.fields and all(column.name != BOARD for column in own)
        if needs_boards:
            columns += FIRST_BOARD_COLUMNS
        if needs_boards or self.unroll or any(_IS_DERIVED.get(name) for name in self.fields):
            needs_end = "final_pieces" in self.fields
            table, firsts = part.read_games([*columns, "moves_after"] if needs_end else columns)
            plies = table["plies"].take(firsts).to_pylist()
            tails = table["moves_after"].take(firsts).to_pylist() if needs_end else []
            # A game that goes on past its last row must be replayed to find its last board.
            if longer := [index for index, moves in enumerate(tails) if moves]:
                boards = (game.board() for game in part.games(longer))
                last_boards = dict(zip(longer, boards, strict=True))
        else:
            table = part.read(columns)
        own_bytes = [column.read(table).reshape(-1).view(np.uint8) for column in own]
        wanted = span.first, span.first + span.rows, span.sampled or span.rows
        starts = first_boards(table) if needs_boards else []
        chunk.fill(schema.training_rows(table), wanted, plies, last_boards, starts, own_bytes)
