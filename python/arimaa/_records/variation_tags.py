"""A variation's tags, which are written as a `[%tags ...]` command at the end of its comment."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

_COMMAND = re.compile(r"\[%tags ((?:[^\s\[\]&=]*+=[^\s\[\]&=]*+&?)++)\]\Z")


def joined(comment: str, tags: Mapping[str, str]) -> str:
    """The comment with a command for these tags, if there are any."""
    query = urlencode(tags, errors="backslashreplace")
    return f"{comment.rstrip()} [%tags {query}]" if tags else comment


def split(comment: str) -> tuple[str, dict[str, str]]:
    """The comment and the tags that `joined` was given."""
    if not (found := _COMMAND.search(comment)):
        return comment, {}
    return comment[: found.start()].rstrip(), dict(parse_qsl(found[1], keep_blank_values=True))
