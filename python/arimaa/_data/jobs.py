"""What lets a job resume in a folder: the records of earlier runs, and a lock against others."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from arimaa._base.errors import DatasetError
from arimaa._base.files import lock_file
from arimaa._data import storage
from arimaa._data.opening import map_concurrently
from arimaa._data.shard import Footer, read_footer


def read_footers(sources: Sequence[str]) -> dict[str, Footer]:
    """The footer of each shard.

    Shards that are gone are left out, as are files that are neither shards nor named like one.
    """

    def read(source: str) -> Footer | None:
        try:
            return read_footer(source)
        except FileNotFoundError:
            return None
        except DatasetError:
            if storage.NAME.fullmatch(storage.shard_name(source)):
                raise
            return None

    with map_concurrently(read, sources) as footers:
        return {source: footer for source, footer in zip(sources, footers, strict=True) if footer}


@contextmanager
def exclusive(folder: str | None, key: str, job: str) -> Iterator[None]:
    """Keeps a second job with this key out of a local folder. A remote store has no locks."""
    if folder is None or storage.locate(folder)[0] is not None:
        yield
        return
    path = os.path.join(folder, f".arimaa-{key}.lock")
    with lock_file(path, f"{job} is already running in {folder}"):
        yield
