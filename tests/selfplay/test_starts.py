import itertools

import pytest
from helpers import position, texts, zeros

import arimaa
from arimaa import self_play


@pytest.mark.parametrize("evaluate", [None, zeros])
def test_start_is_read_as_it_is_needed(evaluate):
    boards = [position(f"E{file}{rank}") for file in "abdeg" for rank in "2457"]
    options = {"simulations": 0, "max_turns": 1, "seed": 0, "batch_size": 2}
    for games in (2, 15, 50):
        stream = iter(boards)
        data = self_play(evaluate, games, start=stream, **options)
        assert len(list(stream)) == max(0, 20 - games)
        assert texts(data) == texts(self_play(evaluate, games, start=boards, **options))
    endless = itertools.cycle(boards)
    assert self_play(evaluate, 50, start=endless, **options).num_games == 50
    assert len(arimaa.play_match(*[arimaa.RandomPlayer()] * 2, 4, start=endless).games) == 4
    with pytest.raises(TypeError, match="Board") as caught:
        self_play(evaluate, 10**9, start=iter([*boards, "oops"]), **options)
    assert caught.value.dataset.num_games > 10


LONG_RUN = {"simulations": 0, "max_turns": 2, "seed": 0, "batch_size": 64}


def test_starts_arrive_in_time_while_batches_overlap():
    boards = self_play(games=8, simulations=0, seed=0).sample_boards(1500, seed=0)
    whole = texts(self_play(zeros, 1500, start=boards, **LONG_RUN))
    assert len(whole) == 1500
    assert texts(self_play(zeros, 1500, start=iter(boards), **LONG_RUN)) == whole


def test_training_starts_are_varied_playable_and_seeded():
    boards = arimaa.training_starts(300, seed=0)
    assert not any(board.outcome() or board.goal_move() for board in boards)
    assert sum(board.in_setup for board in boards) == pytest.approx(48, abs=20)
    assert len({board.key() for board in boards}) > 150
    assert boards[:20] == arimaa.training_starts(20, seed=0) != arimaa.training_starts(20, seed=1)
    assert arimaa.training_starts(0) == []
    with pytest.raises(ValueError, match="count must be"):
        arimaa.training_starts(-1)


def test_training_starts_have_odd_material():
    def has_officers_for_rabbits(board, side):
        rabbits = board.count(side.opponent, "rabbit") - board.count(side, "rabbit")
        return rabbits >= 5 and board.count(side.opponent) - board.count(side) < rabbits

    boards = [board for board in arimaa.training_starts(2000, seed=0) if not board.in_setup]
    for side in arimaa.Color:
        assert sum(has_officers_for_rabbits(board, side) for board in boards) >= 20


def test_training_starts_have_one_rabbit_beside_all_the_officers():
    boards = [board for board in arimaa.training_starts(2000, seed=0) if not board.in_setup]
    for side in arimaa.Color:
        lone = [b for b in boards if b.count(side, "rabbit") == 1 and b.count(side) == 9]
        assert sum(board.count(side.opponent, "rabbit") == 8 for board in lone) >= 25
