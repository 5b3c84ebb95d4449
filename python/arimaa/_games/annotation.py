"""The annotation of one move: its comment, its mark and its variations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from arimaa._base.pickles import Versioned, public
from arimaa._formats import comments
from arimaa._formats.game_text import MARK


@public
@dataclass
class Annotation(Versioned):
    """The notes on one move of a `Game`, to read and to edit in place.

    Attributes:
        comment: Any text, with its commands such as `[%emt 0:00:07]`. Setting it keeps `value`.
        mark: "", "!", "?", "!!", "??", "!?", "?!", "$" and a number, or several, as in "?! $15".
        variations: A list of `Game`s that share the earlier moves, and have another from this one
            on. Each has its own comment, result and annotations from this move on.
    """

    comment: str = ""
    mark: str = ""
    variations: list[Any] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The comment as a person reads it, without its commands."""
        return comments.prose(self.comment)

    @property
    def value(self) -> float | None:
        """Gold's value after the move, from -1 to 1, or `None`. It is the comment's `[%value]`."""
        return comments.value_in(self.comment)

    @value.setter
    def value(self, value: float | None) -> None:
        overwrite_comment(self, comments.with_value(self.comment, value))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("comment", "mark") and not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        if name == "mark" and not all(map(MARK.fullmatch, value.split())):
            raise ValueError(f"a mark is !, ?, !!, ??, !?, ?! or $ and a number, not {value!r}")
        if name == "mark":
            value = " ".join(dict.fromkeys(value.split()))
        elif name == "comment":
            value = comments.keeping_value(self.comment, value)
        super().__setattr__(name, list(value) if name == "variations" else value)

    def __bool__(self) -> bool:
        return bool(self.comment.strip() or self.mark or self.variations)


def overwrite_comment(note: Annotation, comment: str) -> None:
    """Sets the whole comment, keeping none of the old one's commands."""
    vars(note)["comment"] = comment
