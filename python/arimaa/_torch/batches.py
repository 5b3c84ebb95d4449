"""Datasets for PyTorch's DataLoader."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import Versioned
from arimaa._base.types import Array, Batch, Seed
from arimaa._data import epochs
from arimaa._data.dataset import Dataset, selection_of
from arimaa._data.streaming import TD_LAMBDA, WINDOW_ROWS, SamplerConfig, field_names


class Batches(Versioned, torch.utils.data.IterableDataset[Any]):
    """A `Dataset`'s batches as tensors, to iterate or for `DataLoader(batches, batch_size=None)`.

    An epoch gives each row exactly once across all workers and ranks, and every rank gets the same
    number of batches, `len(batches)`. A row is repeated only where no batch can be split for that.
    Call `set_epoch` for a new order.

    If `rank` and `world_size` come from `torch.distributed`, every rank must make this call, which
    raises unless they agree on the rows and `seed`.

    Args:
        data: The rows.
        batch_size: The rows of each batch, on each rank.
        fields: The names of all the fields that you want, as `Dataset.arrays` takes them. With
            these or with `unroll` each batch is a dict. Otherwise it is a `Batch`, a named tuple.
        td_lambda: How `td_value` is blended: at 0 it is the search's value, and at 1 the game's
            result. `train` uses 0.6 for a module.
        unroll: If it is given, each field has a second axis of that many consecutive rows of a
            game. The further field `valid` marks those before its end, and the others are zero.
        shuffle: Whether to visit groups of games in random order, and mix their rows.
        mirror: Whether to swap left and right in a random half of the rows. `None` follows
            `shuffle`. A dict from your own columns to their rules, as `Writer` takes it, turns
            mirroring on and overrides the stored rules.
        seed: An integer, or a tuple of integers, that decides the order and the mirroring. `None`
            draws one.
        dtype: The type of the observations: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        drop_last: Whether to leave out a last batch that is short.
        window: About how many rows are mixed at a time. Each takes some 350 bytes of memory.
        rank: This process's rank. `None` is that of `torch.distributed`, or else 0.
        world_size: The number of ranks. `None` is that of `torch.distributed`, or else 1.
    """

    __module__ = "arimaa.torch"
    _FORMAT = 3

    def __init__(
        self,
        data: Dataset,
        batch_size: int,
        fields: Iterable[str] | None = None,
        *,
        td_lambda: float = TD_LAMBDA,
        unroll: int | None = None,
        shuffle: bool = True,
        mirror: bool | Mapping[str, str] | None = None,
        seed: Seed = 0,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        drop_last: bool = False,
        window: int = WINDOW_ROWS,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        is_collective = is_distributed and rank is None and world_size is None
        if is_distributed:
            rank = torch.distributed.get_rank() if rank is None else rank
            world_size = torch.distributed.get_world_size() if world_size is None else world_size
        self._ranks = checks.count("world_size", 1 if world_size is None else world_size, 1)
        self._rank = checks.count("rank", rank or 0, 0, self._ranks - 1)
        if seed is None and self._ranks > 1:
            raise ValueError("ranks must share a seed, so it cannot be None")
        self._data = data
        self._seed = checks.plain_seed(seed)
        self._batch_size = checks.count("batch_size", batch_size, 1)
        self._is_named = fields is not None or unroll is not None
        config = SamplerConfig(
            batch_size=batch_size,
            fields=Batch._fields if fields is None else field_names(fields),
            td_lambda=td_lambda,
            unroll=unroll,
            shuffle=shuffle,
            mirror=dict(mirror) if isinstance(mirror, Mapping) else mirror,
            dtype=dtype,
            channels_last=channels_last,
            drop_last=drop_last,
            window=window,
        )
        # A plain dict, so that pickles name no private class.
        self._options = dict(vars(config))
        del self._options["batch_size"]
        # In shared memory, so that persistent workers see it change.
        self._epoch = torch.zeros((), dtype=torch.int64, device="cpu").share_memory_()  # type: ignore[no-untyped-call]
        self._read(0, 1)  # raises now for a bad argument
        if is_collective:
            self._check_that_ranks_agree()

    def _check_that_ranks_agree(self) -> None:
        selection = selection_of(self._data)
        # No paths, which may differ from node to node.
        parts = [(p.shard.seed, p.shard.group_rows, *p[1:]) for p in selection.parts]
        digest = zlib.crc32(repr((parts, selection.shares, self._seed, self._batch_size)).encode())
        # NCCL could send an object only from a device that the user has chosen.
        group: Any = torch.distributed.new_group(backend="gloo")
        found: list[Any] = [None] * self._ranks
        torch.distributed.all_gather_object(found, (selection.rows, digest), group)
        torch.distributed.destroy_process_group(group)
        if len(set(found)) > 1:
            raise ValueError(
                "the ranks differ in their rows, seed or batch_size; this one has "
                f"{selection.rows} rows. If the folder grows, open one Dataset and broadcast it"
            )

    def set_epoch(self, epoch: int) -> None:
        """Choose the order and the mirroring of the next pass.

        Args:
            epoch: The number of that pass. With the seed, it decides both.
        """
        self._epoch.fill_(checks.count("epoch", epoch, 0))

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        if version > 1:
            return state
        names = "shuffle", "mirror", "dtype", "channels_last", "window"
        options = dict(zip(names, state["_options"], strict=True))
        return state | {"_options": options, "_is_named": False}

    def _read(self, worker: int, workers: int) -> Iterator[dict[str, Array]]:
        """The batches of one worker of this rank, in the current epoch."""
        config = SamplerConfig(batch_size=self._batch_size, **self._options)
        selection = selection_of(self._data)
        size, ranks, total = self._batch_size, self._ranks, selection.rows
        key = _core.seed_key((self._seed, int(self._epoch)))
        spans = selection.epoch(key, config.shuffle)
        if ranks > 1:
            # If a shard vanished silently, the other ranks would wait for this one for ever.
            spans = [span._replace(part=span.part.required()) for span in spans]
        first, end = (total * rank // ranks for rank in (self._rank, self._rank + 1))
        # A rank with one batch fewer than another splits a batch or, failing that, repeats a row.
        wanted = len(self)
        is_short = math.ceil((end - first) / size) < wanted
        if is_short and (size == 1 or first == end):
            # The next row exists, because the last rank is never short.
            end, is_short = end + 1, False
        # Workers share whole batches, so their number changes no count. The last takes the rest.
        before, after = ((wanted - is_short) * each // workers for each in (worker, worker + 1))
        is_last = worker == workers - 1
        own = epochs.between(spans, first + before * size, end if is_last else first + after * size)
        batches = config.batches(list(own), selection.parts, (key, worker * ranks + self._rank))
        if config.drop_last:
            return itertools.islice(batches, after - before)
        return _with_first_halved(batches, size // 2) if is_short and is_last else batches

    def __len__(self) -> int:
        """The number of batches that an epoch gives this rank, with any number of workers."""
        rows, step = len(self._data), self._ranks * self._batch_size
        return rows // step if self._options.get("drop_last") else math.ceil(rows / step)

    def __iter__(self) -> Iterator[Any]:
        worker = torch.utils.data.get_worker_info()
        batches = self._read(0, 1) if worker is None else self._read(worker.id, worker.num_workers)
        named = map(_tensors, batches)
        return named if self._is_named else (Batch(**tensors) for tensors in named)


def _tensors(arrays: dict[str, Array]) -> dict[str, Any]:
    """The field of Boards stays an array of objects."""
    return {name: x if x.dtype == object else torch.from_numpy(x) for name, x in arrays.items()}


def _with_first_halved(
    batches: Iterator[dict[str, Array]], half: int
) -> Iterator[dict[str, Array]]:
    """The same rows in one batch more: the first is split after `half` rows."""
    for first in itertools.islice(batches, 1):
        for rows in (slice(half), slice(half, None)):
            yield {name: array[rows] for name, array in first.items()}
    yield from batches
