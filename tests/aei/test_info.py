import pytest

from arimaa import Board, Engine
from arimaa._aei import info


def test_the_first_rabbit_scores_a_hundred():
    def score(without):
        pieces = {s: str(p) for s, p in Board.standard().pieces().items() if str(s) != without}
        analysis = Engine(nodes=1000).analyse(Board.from_pieces(pieces, "gold"))
        return int(info.messages(analysis, is_final=True)[2].split()[2])

    swings = [(score(f"{file}8") - score(f"{file}1")) / 2 for file in "abcd"]
    assert sum(swings) / 4 == pytest.approx(100, abs=15)
