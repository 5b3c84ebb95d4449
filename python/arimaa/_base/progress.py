"""Progress bars."""

from __future__ import annotations

import sys
from typing import Any


def progress_bar(
    show: bool | None, total: int | None, label: str, unit: str = "games", **style: Any
) -> Any:
    """A tqdm bar. With `show=None` it appears only in a terminal or a notebook."""
    from tqdm import tqdm

    is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    show = is_interactive if show is None else show
    if not is_interactive:
        style |= {"mininterval": 30, "maxinterval": 30}  # a log file keeps every redraw
    return tqdm(
        total=total, desc=label, unit=f" {unit}", disable=not show, dynamic_ncols=True, **style
    )
