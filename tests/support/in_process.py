"""Running commands and doomed jobs without the cost of starting Python again."""

import io
import multiprocessing
import os
import subprocess
import sys
import threading
import warnings
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from arimaa._cli.main import main


@contextmanager
def _piped_to_stdin(text):
    reading, writing = os.pipe()

    def write():
        with open(writing, "w", encoding="utf-8") as pipe:
            pipe.write(text)

    threading.Thread(target=write, daemon=True).start()
    real_stdin = os.dup(0)
    os.dup2(reading, 0)
    try:
        with open(reading, encoding="utf-8") as stdin, mock.patch("sys.stdin", stdin):
            yield
    finally:
        os.dup2(real_stdin, 0)
        os.close(real_stdin)


def command(*arguments, input=None):
    """The exit status and the output, as `helpers.command` gives them."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    stdin = nullcontext() if input is None else _piped_to_stdin(input)
    with stdin, redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings():
        warnings.simplefilter("default")
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stopped:
            status = stopped.code
    texts = (stream.buffer.getvalue().decode() for stream in (out, err))
    return subprocess.CompletedProcess(arguments, status, *texts)


def forked(function):
    """Starts a copy of this process, which exits with the status that the function returns."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    process = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(function()), daemon=True
    )
    process.start()
    return process
