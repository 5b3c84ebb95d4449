"""The package's exceptions and warnings."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
import traceback
import warnings

from arimaa._base.pickles import public

# The files whose frames lie between a caller's code and a warning of ours.
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__


@public
class ParseError(ValueError):
    """Text that cannot be read.

    Attributes:
        message: What is wrong, without the place.
        file: The name of the file, or `None` if that is not known.
        line: The number of the line, from 1, or `None` if that is not known.
    """

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message, file, line)
        self.message = message
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.file, f"line {self.line}" if self.line else None]))
        return f"{place}: {self.message}" if place else self.message


@public
class IllegalMoveError(ValueError):
    """A move or action that breaks a rule, which the message names."""


@public
class DatasetError(ValueError):
    """A dataset that is damaged, or is in a format that this release does not know."""


@public
class ForfeitError(RuntimeError):
    """Raised by a player to give up a game.

    Attributes:
        reason: Why it gives up. A match keeps this in the game's `Reason` tag.
        index: In `choose`, the index among `boards` of the game that is given up.
    """

    def __init__(self, reason: str, index: int = 0) -> None:
        super().__init__(reason, index)
        self.reason = reason
        self.index = index

    def __str__(self) -> str:
        return self.reason


class TooLongError(ParseError):
    """The input is past a limit. This stops a reader, whereas other errors only skip a game."""


def warn(message: str) -> None:
    """Issues a warning at the line of the caller's own code that led to it."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = itertools.takewhile(lambda frame: frame.f_code.co_filename.startswith(_OURS), frames)
    warnings.warn(message, stacklevel=1 + len(list(ours)))
