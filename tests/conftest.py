import os
import signal
import time
from unittest import mock

# Tests run side by side, and the idle threads of NumPy's BLAS would spin in each process.
# NumPy reads this when it is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Whatever imports onnxruntime first, it must contact nobody.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import pytest
from helpers import NO_SHARED_DATA
from hypothesis import settings

from arimaa import self_play

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def now(monkeypatch):
    """Stops `time.monotonic`, which then gives the one item of this list."""
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return clock


@pytest.fixture(scope="session")
def data():
    """Random games in several row groups, which are smaller than usual."""
    with mock.patch("arimaa._shards.schema.GROUP_ROWS", 2**12):
        return self_play(games=50, simulations=0, seed=0)


@pytest.fixture(scope="session")
def few():
    return self_play(games=6, simulations=2, seed=1, max_turns=8)


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail if a test is skipped, except for outside data"
    )


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):
        return
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])
    unexcused = [report for report in skipped if NO_SHARED_DATA not in str(report.longrepr)]
    if unexcused and session.config.getoption("--no-skips"):
        session.exitstatus = 1
