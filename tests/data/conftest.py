from unittest import mock

import pytest

from arimaa import self_play


@pytest.fixture(scope="session")
def data():
    """Random games in several row groups, which are smaller than usual."""
    with mock.patch("arimaa._data.schema.GROUP_ROWS", 2**12):
        return self_play(games=50, simulations=0, seed=0)


@pytest.fixture(scope="session")
def few():
    return self_play(games=6, simulations=2, seed=1, max_turns=8)
