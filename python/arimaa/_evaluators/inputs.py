"""How an evaluator is given its inputs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base import checks


@dataclass(frozen=True, kw_only=True)
class Batching:
    """The arguments, with their defaults, of every call that takes `evaluate`."""

    batch_size: int = 256
    pad: bool = False
    dtype: DTypeLike = np.float32
    channels_last: bool = False
    threads: int | None = None

    def __post_init__(self) -> None:
        checks.count("batch_size", self.batch_size, 1, 2**20)
        # Encoding no boards makes the core check the other fields.
        _core.to_numpy((), self.dtype, channels_last=self.channels_last, threads=self.threads)


def takes_boards(evaluate: object) -> bool:
    """Whether an evaluator asks for Boards with their history, in the place of observations."""
    inputs = getattr(evaluate, "inputs", None)
    # Models of other libraries have an attribute of this name that is no text.
    return isinstance(inputs, str) and (
        checks.choice("an evaluator's inputs", inputs, "boards", "observations") == "boards"
    )
