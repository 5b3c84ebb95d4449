"""The annotation of one move: its comment, its mark and its variations."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from arimaa._base.pickles import Versioned
from arimaa._base.public import public
from arimaa._records import comments

MARK = re.compile(r"[!?]{1,2}|\$[0-9]{1,9}")


@public
@dataclass
class Annotation(Versioned):
    """The notes on one move of a Game, to read and to edit in place.

    comment: any text, with its commands such as `[%emt 0:00:07]`.
    mark: "", "!", "?", "!!", "??", "!?", "?!", or "$" and a number.
    variations: a list of Games that share the earlier moves, and have another from this one on.
        Of each, the comment and the annotations from this move on are kept, and no tags.
    """

    comment: str = ""
    mark: str = ""
    variations: list[Any] = field(default_factory=list)

    @property
    def value(self) -> float | None:
        """For gold after the move, from -1 to 1. It is the comment's `[%value ...]` command."""
        return comments.value_in(self.comment)

    @value.setter
    def value(self, value: float | None) -> None:
        self.comment = comments.with_value(self.comment, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("comment", "mark") and not isinstance(value, str):
            raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        if name == "mark" and value and not MARK.fullmatch(value):
            raise ValueError(f"a mark is !, ?, !!, ??, !?, ?! or $ and a number, not {value!r}")
        super().__setattr__(name, list(value) if name == "variations" else value)

    def __bool__(self) -> bool:
        return bool(self.comment.strip() or self.mark or self.variations)
