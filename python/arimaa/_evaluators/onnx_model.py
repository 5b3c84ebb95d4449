"""Running an ONNX model. Needs the `onnx` extra."""

from __future__ import annotations

import os
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.imports import needing
from arimaa._base.pickles import Versioned
from arimaa._base.types import NUM_ACTIONS, OBSERVATION_SHAPE, Array, Path

# Newer releases of onnxruntime send telemetry as soon as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
with needing("onnx", "arimaa.onnx"):
    import onnxruntime

_DTYPES = {f"tensor({name})": name for name in ("float16", "uint8", "int8", "bool")}
_DTYPES |= {"tensor(float)": "float32", "tensor(double)": "float64"}
_CHANNELS_LAST = (*OBSERVATION_SHAPE[1:], OBSERVATION_SHAPE[0])


class Evaluator(Versioned):
    """Runs an .onnx file as the `evaluate` of `self_play`, `search` and the players.

    The model's one input is (N, 24, 8, 8) or (N, 8, 8, 24), and its first two outputs are logits
    (N, 273) and values (N,) or (N, 1). Observations are converted to its layout, its type and, if
    that is fixed, its batch size. It pickles as the file's path.

    Args:
        path: The model's file.
        providers: The execution providers of onnxruntime. `None` is the CPU.
        threads: How many threads one call uses. `None` is one for each core that the process may
            use.

    Raises:
        ValueError: The model cannot be loaded, or has other inputs or outputs.
    """

    __module__ = "arimaa.onnx"
    _TRANSIENT = ("_session",)

    def __init__(
        self, path: Path, providers: Sequence[Any] | None = None, *, threads: int | None = None
    ) -> None:
        self._path = os.path.abspath(checks.path(path))
        self._providers = [providers] if isinstance(providers, str) else list(providers or [])
        self._threads = 0 if threads is None else checks.count("threads", threads, 1, 1024)
        self._load()

    def _load(self) -> None:
        # The checksum includes the external weights file that an export may have written.
        files = [self._path, *filter(os.path.exists, [f"{self._path}.data"])]
        checksum = 0
        for name in files:
            with open(name, "rb") as file:
                while data := file.read(2**20):
                    checksum = zlib.crc32(data, checksum)
        self._checksum = f"{checksum:08x}"
        options = onnxruntime.SessionOptions()
        # Given no count, onnxruntime pins a thread to every core of the machine.
        options.intra_op_num_threads = self._threads or _core.count_threads(None)
        # Spinning threads would take the cores that the search needs between two calls.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                self._path, options, self._providers or ["CPUExecutionProvider"]
            )
        # The exceptions of onnxruntime have no narrower common base.
        except Exception as error:
            raise ValueError(f"cannot load the ONNX model {self._path}: {error}") from None
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if (
            len(inputs) != 1
            or tuple(inputs[0].shape[1:]) not in (OBSERVATION_SHAPE, _CHANNELS_LAST)
            or inputs[0].type not in _DTYPES
            or len(outputs) < 2
            or outputs[0].shape[1:] in ([], [1])
        ):
            found = (", ".join(f"{a.type} {a.shape}" for a in side) for side in (inputs, outputs))
            raise ValueError(
                f"{self._path} maps {' to '.join(found)}, but must map observations "
                f"(N, 24, 8, 8) to logits (N, {NUM_ACTIONS}) and values (N,)"
            )

    def __call__(self, observations: Array) -> tuple[Array, Array]:
        """The logits (N, 273) and the values (N,).

        Args:
            observations: An array of shape (N, 24, 8, 8) or (N, 8, 8, 24).
        """
        (wanted,) = self._session.get_inputs()
        rows = len(observations)
        if observations.shape[1:] not in (OBSERVATION_SHAPE, _CHANNELS_LAST) or not rows:
            raise ValueError(
                f"observations must have shape (N, 24, 8, 8), not {observations.shape}"
            )
        if observations.shape[1] != wanted.shape[1]:
            axes = (1, 3) if observations.shape[1:] == OBSERVATION_SHAPE else (3, 1)
            observations = np.moveaxis(observations, *axes)
        planes = np.ascontiguousarray(observations, _DTYPES[wanted.type])
        size = wanted.shape[0] if isinstance(wanted.shape[0], int) else rows
        if rows % size:
            planes = np.resize(planes, (rows + -rows % size, *planes.shape[1:]))
        names = [output.name for output in self._session.get_outputs()[:2]]
        answers = [
            self._session.run(names, {wanted.name: planes[first : first + size]})
            for first in range(0, rows, size)
        ]
        logits, values = (np.concatenate(parts)[:rows] for parts in zip(*answers, strict=True))
        return logits, values.reshape(-1)

    def __setstate__(self, state: object) -> None:
        super().__setstate__(state)
        self._load()

    def __repr__(self) -> str:
        return f"arimaa.onnx.Evaluator({self._path!r})"
