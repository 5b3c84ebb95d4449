"""Jobs that resume: a job's fingerprint against the stored one, and the file that it adds to."""

from __future__ import annotations

import codecs
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np

from arimaa._base.files import open_locked
from arimaa._base.signals import uninterrupted

# What decides a job's results, by name, as plain JSON. A text is a setting, and must match exactly.
# A list holds an evaluator's outputs on fixed positions. None is something that cannot be known.
Fingerprint: TypeAlias = dict[str, str | list[float] | None]

RELEASE, DEFAULT_PARAMS = "release", "default parameters"
# The prefix of a fingerprint's entries about a module in training mode. Those may differ by chance,
# as a device's random numbers do, or on purpose, so `resume=True` overrides a difference in them.
WHILE_FITTED = "training mode"
# How far two lists of outputs may be apart, as a share of their norm, and in any case. A ResNet
# in bfloat16, the coarsest usual precision, is about 0.01 from itself in float32.
_RELATIVE_TOLERANCE = 0.04
_ABSOLUTE_TOLERANCE = 0.002
# How far any one pair may be apart, as a share of the largest output.
_SINGLE_TOLERANCE = 0.06
_SYNC_SECONDS = 1.0
_HEAD_BYTES = 4096


def shortest(number: float) -> str:
    """A number as text, with all its digits and no needless ".0"."""
    return repr(number).removesuffix(".0")


def prefixed(prefix: str, fingerprint: Fingerprint) -> Fingerprint:
    """Names the owner of each setting, as in "opponent simulations". All share one release."""
    return {f"{prefix} {name}": value for name, value in fingerprint.items() if name != RELEASE}


def _difference(name: str, before: Any, now: Any) -> str | None:
    if isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        allowed = _RELATIVE_TOLERANCE * np.linalg.norm(before) + _ABSOLUTE_TOLERANCE
        single = _SINGLE_TOLERANCE * np.abs(before).max(initial=0) + _ABSOLUTE_TOLERANCE
        gaps = np.abs(np.subtract(before, now))
        if np.linalg.norm(gaps) <= allowed and (gaps <= single).all():
            return None
    if isinstance(before, list) or isinstance(now, list):
        return f"other {name}"
    return None if before == now else f"{name} {before or 'unknown'}, not {now or 'unknown'}"


def difference(stored: Mapping[str, Any], current: Fingerprint) -> str | None:
    """How two fingerprints differ, as in "simulations 8, not 16", or None."""
    names = list({**stored, **current})
    found = {n: _difference(n, stored.get(n, "unset"), current.get(n, "unset")) for n in names}
    # With another class or release, the rest is beside the point.
    return (
        found.get("class") or found.get(RELEASE) or "; ".join(filter(None, found.values())) or None
    )


def _comparable(stored: Mapping[str, Any], current: Fingerprint) -> Fingerprint:
    """A fingerprint from before 0.3 in today's form. What it lacks is taken from `current`.

    It has no release, no default parameters and other outputs, and guesses about a user's code.
    """
    is_guessed = None in current.values()
    kept = {
        name: value
        for name, value in stored.items()
        if not isinstance(value, list) and (current.get(name) or not is_guessed)
    }
    has_outputs = any(isinstance(value, list) for value in stored.values())
    for name, value in current.items():
        is_new = name.endswith((RELEASE, DEFAULT_PARAMS)) or (has_outputs and type(value) is list)
        if is_new or value is None or not stored:
            kept[name] = value
    return kept


class Resumption(NamedTuple):
    """A job's claim to the results at `path`."""

    path: str
    # What to change in order to begin anew, such as "file" or "seed or folder".
    elsewhere: str
    # Whether the user has said that what cannot be known is the same.
    is_vouched: bool = False

    def refusal(self, content: str, way_on: str = "") -> ValueError:
        """The error for a path that holds this `content`."""
        ways = f"To go on with that, {way_on}; to" if way_on else "To"
        return ValueError(
            f"{self.path} holds {content}. {ways} begin anew, choose another {self.elsewhere}"
        )

    def changed(self, content: str) -> ValueError:
        """The error for the results of the same kind of job with other settings."""
        return self.refusal(content, "give what it was begun with")

    def check(self, subject: str, stored: Mapping[str, Any], current: Fingerprint) -> None:
        """Raises unless `current` is known or vouched to be what made the stored `subject`."""
        doubt = None
        if RELEASE not in stored and None not in stored.values():
            stored, doubt = _comparable(stored, current), "it has no full record of what made them"
        soft = {name: now for name, now in current.items() if name.startswith(WHILE_FITTED)}
        if found := difference({name: stored.get(name) for name in soft}, soft):
            doubt = doubt or f"it was fitted with {found}"
            stored = {**stored, **soft}
        if None in current.values():
            doubt = (
                "nothing identifies your own player, loss or optimiser, an outside engine or a "
                "random evaluator"
            )
        if found := difference(stored, current):
            raise self.changed(f"{subject} with {found}")
        if doubt and not self.is_vouched:
            raise self.refusal(
                f"{subject}, and what has changed since cannot be known, as {doubt}",
                "say that nothing has, by resume=True or --resume",
            )


class AppendedFile:
    """A locked file, and its `content` without the zeros that a power cut may have left."""

    def __init__(self, file: BinaryIO, resumption: Resumption, content: bytes) -> None:
        self._file, self.resumption, self.content = file, resumption, content.rstrip(b"\0")
        self._synced = -_SYNC_SECONDS

    def keep(self, size: int, ending: bytes = b"") -> None:
        """Cuts the file off after so many bytes, and adds an ending. Call it once it is checked."""
        if self._file.seek(0, os.SEEK_END) != size + len(ending) or self.content[size:] != ending:
            self._file.truncate(size)
            self.append(ending)

    def append(self, data: bytes) -> None:
        """Adds the data to the end of the file. If that fails, the file is left as it was."""
        size = self._file.seek(0, os.SEEK_END)
        with uninterrupted():
            try:
                while data:
                    data = data[self._file.write(data) :]
                if time.monotonic() >= self._synced + _SYNC_SECONDS:
                    os.fsync(self._file.fileno())
                    self._synced = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(size)
                error.filename = self.resumption.path
                raise


@contextmanager
def appending(path: str, noun: str, opening: bytes, *, resume: bool) -> Iterator[AppendedFile]:
    """Opens or creates a file of `noun`, which must begin with `opening` or a torn part of it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"out must be a file to add {noun} to, and {path} is not one")
    if (file := open_locked(path, "a+")) is None:
        raise BlockingIOError(f"another process is adding {noun} to {path}")
    with file:
        resumption = Resumption(path, "file", resume)
        file.seek(0)
        start = file.read(_HEAD_BYTES)
        head = start.removeprefix(codecs.BOM_UTF8).lstrip()[: len(opening)]
        if not opening.startswith(head[:1] + head[1:].rstrip(b"\0")):
            raise resumption.refusal(f"something other than {noun}")
        try:
            yield AppendedFile(file, resumption, start + file.readall())
        finally:
            os.fsync(file.fileno())
