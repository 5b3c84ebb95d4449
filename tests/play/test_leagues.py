"""Self-play against another, with resignation, from a stream of boards, and overlapped."""

import itertools
import sys
import threading

import numpy as np
import pytest
from helpers import command, everything, hashed, network, position, texts, zeros

import arimaa
from arimaa import Board, Color, self_play


def learners_rows(data):
    rows = everything(data)
    sides = {game.game_id: Color[game.tags["Learner"].upper()] for game in data.games()}
    return rows, rows.to_move == [sides[game_id] for game_id in rows.game_id.tolist()]


@pytest.mark.parametrize(
    ("opponent", "name"),
    [(zeros, "zeros"), (arimaa.Network(0), "Network "), (arimaa.RandomPlayer(), "RandomPlayer()")],
)
def test_only_the_learner_teaches(opponent, name):
    data = self_play(games=12, opponent=opponent, simulations=4, seed=0)
    for game in data.games():
        side = Color(int(game.tags["index"]) % 2)
        names = game.tags["White"], game.tags["Black"]
        assert (game.tags["Learner"], game.outcome.winner) == (str(side), side)
        assert names[side] in repr(arimaa.Network.builtin())
        assert names[side.opponent].startswith(name)
    rows, is_learners = learners_rows(data)
    assert np.array_equal(rows.policy_weight > 0, is_learners & (rows.action_mask.sum(1) > 1))
    assert (rows.policy[is_learners].max(1) < 0.99).mean() > 0.3
    again = self_play(games=12, opponent=opponent, simulations=4, seed=0, threads=1)
    assert texts(again) == texts(data)


def test_each_side_has_its_own_evaluator_and_cache():
    def sure(value):
        return lambda planes: (np.zeros((len(planes), 273)), np.full(len(planes), value))

    options = {"simulations": 0, "max_turns": 4, "start": Board.standard(), "names": ("a", "b")}
    data = self_play(sure(0.5), 200, opponent=sure(-0.25), batch_size=64, **options)
    rows, is_learners = learners_rows(data)
    assert set(rows.search_value[is_learners & (rows.policy_weight > 0)]) == {0.5}
    assert {(game.tags["Learner"], game.tags["White"]) for game in data.games()} == {
        ("gold", "a"),
        ("silver", "b"),
    }


def test_an_opponent_that_misbehaves():
    class Cheat(arimaa.RandomPlayer):
        def choose(self, boards, *, seed=None):
            return [272] * len(boards)

    with pytest.raises(arimaa.IllegalMoveError, match="the opponent's"):
        self_play(games=2, opponent=Cheat(), simulations=0)
    for arguments in ({"opponent": "greedy"}, {"opponent": arimaa.GreedyPlayer}):
        with pytest.raises(TypeError, match=r"must be an evaluator|a player is an object"):
            self_play(games=2, **arguments)


class Forfeiting(arimaa.RandomPlayer):
    """Forfeits any game whose board meets `when`."""

    def __init__(self, when):
        self._rule = when

    def choose(self, boards, *, seed=None):
        for index, board in enumerate(boards):
            if self._rule(board):
                raise arimaa.ForfeitError("out of time", index)
        return super().choose(boards, seed=seed)


def indices(data, forfeited=False):
    games = (g for g in data.games() if (g.outcome.termination == "forfeit") == forfeited)
    return sorted(int(game.tags["index"]) for game in games)


@pytest.mark.parametrize("evaluate", [None, zeros])
@pytest.mark.parametrize("batch_size", [1, 256])
def test_a_forfeit_costs_only_its_game(tmp_path, caplog, evaluate, batch_size):
    boards = [position(f"E{file}{rank}") for file in "abdeg" for rank in "2457"]
    boards[6] = boards[7] = position("Ed4 ma7")
    # In the middle of its first turn: the second of game 6, and the first of game 7.
    player = Forfeiting(
        lambda board: arimaa.Piece.parse("m") in board.pieces().values() and board.steps_left == 3
    )
    options = {"simulations": 0, "max_turns": 4, "seed": 0, "batch_size": batch_size}
    data = self_play(evaluate, 20, tmp_path, start=boards, opponent=player, **options)
    assert (indices(data), indices(data, True)) == ([*range(6), *range(8, 20)], [6])
    assert caplog.messages == ["Forfeiting() forfeited a game: out of time"] * 2
    forfeited = data.filter(lambda game: game.outcome.termination == "forfeit")
    (game,), rows = forfeited.games(), everything(forfeited)
    assert (game.outcome.winner, rows.action.tolist()) == (Color.GOLD, list(game.actions))
    assert (rows.value_weight.any(), rows.policy_weight.any()) == (False, True)


def test_an_opponent_that_forfeits_every_game():
    with pytest.raises(arimaa.ForfeitError, match="forfeits every game: out of time"):
        self_play(games=10**9, opponent=Forfeiting(lambda board: True), simulations=0)


# It logs what it is sent, and dies at its third turn, once.
ENGINE = """
import sys, arimaa
log = open(sys.argv[1], "a+", buffering=1)
for line in sys.stdin:
    log.write(line)
    word, _, rest = line.strip().partition(" ")
    if word == "newgame":
        board = arimaa.Board()
    elif word == "makemove":
        board.play(rest)
    elif word == "go":
        log.seek(0)
        if log.readlines().count(line) == 3:
            break
        after = board.copy()
        while after.ply == board.ply:
            after.step(after.legal_actions()[0])
        print("bestmove", after.moves[-1], flush=True)
    elif word in ("aei", "isready", "quit"):
        print({"aei": "aeiok", "isready": "readyok"}.get(word) or sys.exit(), flush=True)
"""


def test_an_outside_engine_follows_one_game_at_a_time(tmp_path):
    with arimaa.AEIPlayer([sys.executable, "-c", ENGINE, tmp_path / "log"], grace=60) as engine:
        data = self_play(games=4, opponent=engine, simulations=0, max_turns=6, seed=0)
    assert (indices(data, True), indices(data)) == ([0], [1, 2, 3])
    # Each game of eight moves is sent once.
    assert (tmp_path / "log").read_text().count("makemove") <= 4 * 8


def test_resigning_and_how_often_it_is_wrong(tmp_path):
    options = {"games": 60, "simulations": 4, "seed": 0}
    whole = {game.tags["index"]: game for game in self_play(**options).games()}
    data = self_play(out=tmp_path, resign=-0.4, played_out_share=0.5, **options)
    resigned, wrong = 0, []
    for game in data.games():
        full = whole[game.tags["index"]]
        assert game.moves == full.moves[: len(game.moves)]
        if game.outcome.termination == "resignation":
            resigned += 1
            assert game.outcome.winner == game.board().to_move.opponent
        else:
            assert game.moves == full.moves
        if side := game.tags.get("WouldResign"):
            wrong.append(side == str(full.outcome.winner))
    assert 15 < resigned < 45
    assert 0 < sum(wrong) < len(wrong) / 2
    rate = sum(wrong) / len(wrong)
    counts = {"played_out": len(wrong), "false": sum(wrong), "false_rate": rate}
    assert data.info()["resignations"] == counts
    assert f"wrong in {sum(wrong)} of {len(wrong)} games" in command("info", tmp_path).stdout
    rows = everything(data)
    assert set(np.abs(rows.value)) == set(rows.value_weight) == {1}
    with pytest.raises(ValueError, match="resign must be from -1 to 0"):
        self_play(resign=0.95)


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


def test_channels_last_wherever_there_is_a_dtype():
    def last(planes):
        assert planes.shape[1:] == (8, 8, 24)
        return network(planes.transpose(0, 3, 1, 2))

    board, data = Board.standard(), self_play(games=1, simulations=0, max_turns=1)
    calls = [
        lambda *a, **k: texts(self_play(*a, 2, simulations=2, max_turns=2, seed=0, **k)),
        lambda *a, **k: arimaa.search(board, *a, seed=0, pad=True, **k).policy.tolist(),
        lambda *a, **k: arimaa.SearchPlayer(*a, **k).choose([board]).tolist(),
        lambda *a, **k: arimaa.Engine(*a, nodes=200, **k).analyse(board).move,
        lambda *a, **k: everything(data.reanalyse(*a, simulations=2, **k)).policy.tolist(),
    ]
    for call in calls:
        assert call(last, channels_last=True) == call(network)


def test_the_next_batch_is_made_while_one_is_evaluated(monkeypatch):
    from arimaa._searchers import evaluators

    made, threads, waited = threading.Semaphore(0), set(), []

    class Watched(evaluators.BackgroundQueue):
        def __class_getitem__(cls, _):
            return cls

        def submit(self, run, evaluated):
            def watched():
                request, is_done = run(evaluated)
                if request:
                    made.release()
                return request, is_done

            super().submit(watched)

    def evaluate(planes):
        threads.add(threading.current_thread())
        if len(planes) == 64 and not waited:
            waited.append(made.acquire(timeout=20))
        return zeros(planes)

    monkeypatch.setattr(evaluators, "BackgroundQueue", Watched)
    boards = self_play(games=8, simulations=0, seed=0).sample_boards(200, seed=0)
    arimaa.search(boards, evaluate, simulations=2, batch_size=64)
    assert (waited, threads) == ([True], {threading.current_thread()})


def test_overlap_changes_no_game_and_no_batch():
    def run(batch_size, threads):
        seen, logits = [], np.zeros((batch_size, 273), np.float32)

        def reusing(planes):
            seen.append(hash(planes.tobytes()))
            logits[: len(planes)], values = hashed(planes)
            return logits[: len(planes)], values

        options = {"simulations": 2, "max_turns": 2, "seed": 0, "start": Board.standard()}
        return texts(
            self_play(reusing, 300, batch_size=batch_size, threads=threads, **options)
        ), seen

    first = run(64, 1)
    assert run(64, 2) == first
    assert run(7, 1)[0] == first[0]


LONG_RUN = {"simulations": 0, "max_turns": 2, "seed": 0, "batch_size": 64}


def test_starts_arrive_in_time_while_batches_overlap():
    boards = self_play(games=8, simulations=0, seed=0).sample_boards(1500, seed=0)
    whole = texts(self_play(zeros, 1500, start=boards, **LONG_RUN))
    assert len(whole) == 1500
    assert texts(self_play(zeros, 1500, start=iter(boards), **LONG_RUN)) == whole


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failure_while_batches_overlap_keeps_each_game_once(tmp_path, monkeypatch, error):
    from arimaa._data import shard_writer, storage

    calls, stage = itertools.count(), storage.stage_shard
    stagings, options = itertools.count(), {"start": Board.standard(), **LONG_RUN}

    def evaluate(planes):
        if error is KeyboardInterrupt and next(calls) == 200:
            raise KeyboardInterrupt
        return zeros(planes)

    def failing_once(*arguments):
        if error is OSError and next(stagings) == 2:
            raise OSError(28, "No space left on device")
        stage(*arguments)

    monkeypatch.setattr(shard_writer, "SHARD_GAMES", 100)
    monkeypatch.setattr(storage, "stage_shard", failing_once)
    with pytest.raises(error) as caught:
        self_play(evaluate, 10**6, tmp_path, **options)
    indices = [game.tags["index"] for game in caught.value.dataset.games()]
    assert len(set(indices)) == len(indices) > 300
    assert arimaa.Dataset(tmp_path).num_games == len(indices)
    assert [thread for thread in threading.enumerate() if thread.name.startswith("arimaa-w")] == []


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [[0], [15], [16], [30], [3, 17]])
def test_the_first_bad_logit_is_found_in_any_row(bad, rows):
    games = self_play(games=2, simulations=0, seed=0).games()
    boards = [board for game in games for board in map(game.board, range(2, 18))][:31]

    def spoilt(planes):
        logits, values = zeros(planes)
        logits[rows, 272] = bad
        return logits, values

    with pytest.raises(ValueError, match=f"in row {rows[0]}, a logit is"):
        arimaa.search(boards, spoilt, simulations=0)
