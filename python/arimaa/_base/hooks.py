"""What a lower layer's method needs from a higher one. `arimaa` fills these in as it loads."""

from collections.abc import Callable
from typing import Any

reanalyse: Callable[..., Any]
