"""The reference is generated from the docstrings, so they describe every public parameter."""

from types import SimpleNamespace

from docstrings import faults

import arimaa


def test_every_parameter_is_described():
    assert faults(arimaa) == []


def test_a_missing_or_stale_description_is_noticed():
    def play(board, *, clock, seed):
        """Plays by the clock.

        Args:
            board: The position.
            time: It is gone.

        Returns:
            seed: This describes no argument.
        """

    assert faults(SimpleNamespace(__all__=["play"], play=play)) == [
        "play does not describe clock",
        "play does not describe seed",
        "play has no parameter time",
    ]
