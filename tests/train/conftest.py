from dataclasses import replace

import pytest
from helpers import SMALL_RUN

import arimaa


@pytest.fixture
def train():
    """`arimaa.train` with tiny rounds. Settings of the config may be given as keywords."""

    def small(out, minutes=0, network=None, threads=None, seed=None, settings=(), **options):
        config = replace(SMALL_RUN, **dict(settings))
        return arimaa.train(out, minutes, network, threads, seed, config=config, **options)

    return small
