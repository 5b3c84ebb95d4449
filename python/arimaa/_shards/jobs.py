"""The kind of job that adds shards to a folder. Each has the job's kind and fingerprint."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from arimaa._base.errors import DatasetError
from arimaa._base.files import lock_file
from arimaa._base.resuming import Fingerprint, Resumption
from arimaa._shards import storage
from arimaa._shards.opening import map_concurrently
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard import Footer, read_footer
from arimaa._shards.shard_writer import ShardWriter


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


class ShardJob:
    """A job in a writer's folder. `subject` names its results, as in "a reanalysis"."""

    def __init__(
        self, writer: ShardWriter, kind: str, subject: str, elsewhere: str, *, resume: bool
    ) -> None:
        self.writer, self._kind, self.subject = writer, kind, subject
        self.resumption = Resumption(str(writer.folder), elsewhere, resume)
        # The distinct fingerprints of the adopted shards.
        self.stored: list[Mapping[str, Any]] = []

    @contextmanager
    def locked(self, key: str) -> Iterator[None]:
        """Keeps a second job with this key out of a local folder. A remote store has no locks."""
        if (folder := self.writer.folder) is None or storage.locate(folder)[0] is not None:
            yield
            return
        busy = f"a job that writes {self.subject} is already running in {folder}"
        with lock_file(os.path.join(folder, f".arimaa-{key}.lock"), busy):
            yield

    def adopt(self, footer: Footer) -> bool:
        """Whether a job of this kind wrote the shard, which then counts as finished work."""
        settings = footer.job.get("settings")
        is_own = footer.job.get("kind") == self._kind and isinstance(settings, dict)
        if is_own and settings not in self.stored:
            self.stored.append(footer.job["settings"])
        return is_own

    def check(self, fingerprint: Fingerprint) -> None:
        """Raises ValueError unless this job would have written the adopted shards."""
        for stored in self.stored:
            self.resumption.check(self.subject, stored, fingerprint)

    def sign(
        self, fingerprint: Fingerprint, more: Callable[[list[GameEntry]], Mapping[str, Any]]
    ) -> None:
        """Checks the fingerprint, and has it stored in each shard with `more` about its games."""
        self.check(fingerprint)
        about = {"kind": self._kind, "settings": fingerprint}
        self.writer.describe_job = lambda games: {**about, **more(games)}
