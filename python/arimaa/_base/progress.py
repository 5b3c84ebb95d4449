"""Progress bars."""

from __future__ import annotations

import sys
from typing import Any


def progress_bar(show: bool | None, total: int | None, label: str) -> Any:
    """A bar that counts games. With `show=None` it appears in a terminal or a notebook."""
    from tqdm import tqdm

    if show is None:
        show = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(total=total, desc=label, unit=" games", disable=not show, dynamic_ncols=True)
