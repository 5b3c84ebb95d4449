"""The JavaScript and CSS of the widgets and of a game's page."""

from __future__ import annotations

from pathlib import Path


def read(*names: str) -> str:
    """The text of the named files in this folder, joined."""
    return "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)
