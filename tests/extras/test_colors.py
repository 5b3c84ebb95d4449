"""An Animal or a bool does not pass for a colour."""

import numpy as np
import pytest

import arimaa
import arimaa.gymnasium
from arimaa import Animal, Color, Outcome, Piece, Termination
from arimaa.notebook import PlayWidget


@pytest.mark.parametrize("wrong", [Animal.CAT, True, np.False_])
@pytest.mark.parametrize(
    "call",
    [
        lambda color: Piece(color, Animal.CAT),
        lambda color: Outcome(color, Termination.GOAL),
        lambda color: arimaa.planes_svg(arimaa.Board().to_numpy(), color),
        lambda color: arimaa.gymnasium.ArimaaEnv(color=color),
        lambda color: PlayWidget(color=color),
    ],
)
def test_a_mistaken_colour_is_refused(call, wrong):
    with pytest.raises(TypeError, match=r"must be an arimaa\.Color"):
        call(wrong)


def test_a_colour_is_no_animal():
    with pytest.raises(TypeError, match=r"must be an arimaa\.Animal"):
        Piece(Color.GOLD, Color.SILVER)
