"""Progress bars."""

from __future__ import annotations

import sys
from typing import Any


def progress_bar(
    show: bool | None, total: int | None, label: str, unit: str = "games", **style: Any
) -> Any:
    """With `show=None` the bar appears in a terminal or a notebook."""
    from tqdm import tqdm

    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    show = is_watched if show is None else show
    if not is_watched:
        style |= {"mininterval": 30, "maxinterval": 30}  # every redraw stays in a log
    return tqdm(
        total=total, desc=label, unit=f" {unit}", disable=not show, dynamic_ncols=True, **style
    )
