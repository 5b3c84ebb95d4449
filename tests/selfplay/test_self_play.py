import numpy as np
import pytest
from helpers import (
    everything,
    hashed,
    network,
    played,
    position,
    shared,
    stepped,
    table,
    texts,
    zeros,
)
from in_process import command
from pyrimaa import board as pyrimaa

from arimaa import Board, Dataset, search, self_play
from arimaa._cli.main import main
from arimaa._mcts.search import drive
from arimaa._selfplay.run import Run


def replay_in_pyrimaa(game):
    short = game.board(0).short()
    theirs = pyrimaa.parse_short_pos("gs".index(short[0]), 4, short[2:])
    for ply, move in enumerate(game.moves, 1):
        theirs = theirs.do_move_str(str(move))
        assert f"{'gs'[theirs.color]} {theirs.board_to_str('short')}" == game.board(ply).short()


def bytes_per_row(folder):
    return sum(file.stat().st_size for file in folder.iterdir()) / len(Dataset(folder))


@pytest.mark.parametrize("evaluate", [None, network])
def test_games_replay_in_pyrimaa_and_rows_are_small(tmp_path, evaluate):
    data = self_play(evaluate, games=20, out=tmp_path, simulations=0, seed=0)
    assert data.num_games == 20
    for game in data.games():
        replay_in_pyrimaa(game)
    assert bytes_per_row(tmp_path) < 100


def test_from_the_real_positions(tmp_path):
    arguments = ["self-play", "--games", "300", "--out", str(tmp_path), "--simulations", "2"]
    assert main([*arguments, "--start", str(shared("turns-real.tsv"))]) == 0
    games = sorted(Dataset(tmp_path).games(), key=lambda game: int(game.tags["index"]))
    starts = [row["position"] for row in table("turns-real.tsv")]
    assert [game.board(0).short() for game in games] == starts
    for game in games:
        replay_in_pyrimaa(game)
    assert bytes_per_row(tmp_path) < 100


def test_the_built_in_network_ends_games_by_the_rules():
    endings = self_play(games=200, simulations=0, seed=0).info()["endings"]
    assert endings.get("score", 0) <= 2


@pytest.mark.parametrize("simulations", [0, 6])
def test_rows_describe_their_games(simulations):
    data = self_play(network, games=5, simulations=simulations, seed=1, max_turns=60)
    rows, row = everything(data), 0
    for game in data.games():
        board = game.board(0)
        while board.ply < len(game.moves):
            assert np.array_equal(rows.observation[row], board.to_numpy())
            assert np.array_equal(rows.action_mask[row], board.action_mask())
            assert (rows.to_move[row], rows.ply[row]) == (board.to_move, board.ply)
            assert rows.game_id[row] == game.game_id
            assert rows.value[row] == (1 if game.outcome.winner == board.to_move else -1)
            assert rows.policy_weight[row] == (len(board.legal_actions()) > 1)
            board.step(rows.action[row])
            row += 1
        assert board.score() == game.outcome
    assert row == len(data)
    assert np.allclose(rows.policy.sum(1), 1, atol=1e-5)
    assert not rows.policy[~rows.action_mask].any()
    assert (np.abs(rows.search_value) <= 1).all()


def test_search_value_is_what_a_search_expects_or_else_the_next_rows():
    options = {"simulations": 6, "temperature": 0}
    data = self_play(network, games=1, max_turns=60, **options)
    rows, board, boards = everything(data), Board(), []
    for action in rows.action:
        boards.append(board.copy())
        board.step(action)
    searched, for_gold = rows.policy_weight > 0, rows.search_value * (1 - 2 * rows.to_move)
    expected = search(boards, network, **options).value
    assert np.array_equal(rows.search_value[searched], expected[searched])
    assert len(set(expected)) > 50
    following = np.append(for_gold[1:], 1 - 2 * board.score().winner)
    assert not searched.all()
    assert np.array_equal(for_gold[~searched], following[~searched])


def test_without_search_the_target_is_the_masked_policy():
    rows = everything(self_play(network, games=3, simulations=0, seed=0))
    logits, values = network(rows.observation)
    expected = np.exp(logits) * rows.action_mask
    assert np.allclose(rows.policy, expected / expected.sum(1, keepdims=True), atol=1e-4)
    assert np.array_equal(rows.search_value[rows.policy_weight > 0], values[rows.policy_weight > 0])


def test_actions_are_drawn_from_the_policy():
    def leaning(observations):
        logits, values = zeros(observations)
        logits[:, 256:272] = (
            [np.log(3), 0, *[-np.inf] * 14] if observations[0, :12].sum() == 0 else 0
        )
        return logits, values

    rows = everything(self_play(leaning, games=1000, batch_size=1000, simulations=0, max_turns=1))
    first = rows.action[np.diff(rows.game_id, prepend=-1) != 0]
    assert set(first) == {256, 257}
    assert abs((first == 256).mean() - 0.75) < 0.07


@pytest.mark.parametrize("evaluate", [None, network])
def test_a_seed_gives_the_same_games(evaluate):
    def play(**options):
        return texts(self_play(evaluate, games=70, simulations=2, max_turns=2, **options))

    first = play(seed=1, threads=1)
    assert first == play(seed=1, threads=2) == play(seed=1, batch_size=7)
    assert len({text.partition("\n\n")[2] for text in first + play(seed=2)}) == 140


def test_a_drawn_seed_is_recorded():
    data = self_play(games=2, simulations=0)
    assert texts(self_play(games=2, simulations=0, seed=data.seeds[0])) == texts(data)
    assert self_play(games=1, simulations=0, seed=(4, np.int64(2))).seeds == [(4, 2)]


def test_starts_keep_their_history_and_turn_in_progress():
    mid_turn = stepped(played(Board.standard(), "Ee2n", "ed7s"), "Ee3n")
    mid_setup = Board()
    mid_setup.step(260)
    for start in (mid_turn, mid_setup):
        data = self_play(games=1, start=start, simulations=0, seed=0)
        (game,) = data.games()
        assert list(game.moves[: start.ply]) == start.moves
        assert game.moves[start.ply].steps[0] == start.steps_so_far.steps[0]
        assert game.board().outcome() == game.outcome is not None
        assert np.array_equal(everything(data).observation[0], start.to_numpy())


def test_a_game_cut_off_is_judged_by_score():
    for pieces, winner, weight in [("Ea1 ea8", 1, 0), ("Ea1 Ca2 ea8", 0, 1)]:
        data = self_play(games=1, start=position(pieces), max_turns=2, simulations=4, seed=0)
        (game,) = data.games()
        assert (game.outcome.winner, game.outcome.termination, len(game.moves)) == (
            winner,
            "score",
            2,
        )
        assert set(everything(data).value_weight) == {weight}


def test_what_evaluate_is_given():
    seen = []

    def watch(observations):
        seen.append(observations)
        return zeros(observations)

    self_play(watch, games=9, simulations=0, max_turns=2, batch_size=4, pad=True, dtype=np.uint8)
    assert {(batch.shape, batch.dtype.name) for batch in seen} == {((4, 24, 8, 8), "uint8")}
    assert not np.shares_memory(seen[0], seen[1])


def interrupt(logits, values):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("spoil", "error", "reason"),
    [
        (lambda p, v: (p * np.nan, v), ValueError, "row 0, a logit is NaN"),
        (lambda p, v: (p, v * np.nan), ValueError, "row 0, the value is NaN"),
        (lambda p, v: (p, v + 7), ValueError, "the value is 7, not from -1 to 1"),
        (lambda p, v: (p - np.inf, v), ValueError, "every legal action is -inf"),
        (
            lambda p, v: (p[:, :272], v),
            ValueError,
            r"logits from evaluate must have shape \(\d, 273",
        ),
        (lambda p, v: (p, v[:, None]), ValueError, "values from evaluate must have shape"),
        (lambda p, v: p, TypeError, "must return a pair"),
        (interrupt, KeyboardInterrupt, None),
    ],
)
@pytest.mark.parametrize("on_disk", [False, True])
def test_a_failure_keeps_the_finished_games(tmp_path, spoil, error, reason, on_disk):
    calls = iter(range(100))

    def failing(observations):
        return zeros(observations) if next(calls, None) is not None else spoil(*zeros(observations))

    options = {"simulations": 0, "max_turns": 2, "batch_size": 4, "seed": 0}
    with pytest.raises(error, match=reason) as caught:
        self_play(failing, games=100, out=tmp_path if on_disk else None, **options)
    kept = texts(caught.value.dataset)
    # For a folder, some of the calls go to the evaluator's fingerprint.
    assert len(kept) == (12 if on_disk else 16)
    assert set(kept) < set(texts(self_play(zeros, games=100, **options)))
    assert texts(Dataset(tmp_path)) == (kept if on_disk else [])


@pytest.mark.parametrize(
    "options",
    [
        {"games": -1},
        {"simulations": -1},
        {"seed": "a"},
        {"dtype": float},
        {"max_turns": 0},
        {"evaluate": 3},
    ],
)
def test_bad_arguments_make_no_folder(tmp_path, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        self_play(out=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_the_progress_bar(capsys):
    self_play(games=3, simulations=0, progress=True)
    assert "3/3" in capsys.readouterr().err


def test_playout_cap_randomisation():
    data = self_play(games=30, simulations=8, full_search_share=0.25, cheap_simulations=2, seed=0)
    rows = everything(data)
    assert rows.policy_weight[rows.action_mask.sum(1) > 1].mean() == pytest.approx(0.25, abs=0.03)


def test_the_temperature_schedule_counts_turns():
    options = {"games": 12, "simulations": 2, "start": Board.standard(), "max_turns": 3, "seed": 0}
    games = list(self_play(hashed, temperature=[0, 0, 1], **options).games())
    assert [len({game.moves[ply] for game in games}) > 1 for ply in (2, 3, 4)] == [
        False,
        False,
        True,
    ]


def test_cheap_decisions_keep_the_goal_solver():
    data = self_play(zeros, 30, start=position("Rb4"), full_search_share=0.25, seed=0)
    assert data.info()["plies"]["max"] == 1


def test_self_play_reuses_the_evaluations_of_the_step_before():
    run = Run.of(start=Board.standard(), max_turns=6, temperature=0)
    driver = run.driver(None, [(0, 1)])
    list(drive(driver, run.options, None))
    assert driver.stats()["cached"] > 0.05 * driver.stats()["evaluated"]
    rows = everything(self_play(games=1, start=Board.standard(), max_turns=6, temperature=0))
    board = Board.standard()
    for chosen, weight, value in zip(
        rows.action, rows.policy_weight, rows.search_value, strict=True
    ):
        result = search(board, simulations=12, temperature=0)
        assert not weight or (result.action[0], result.value[0]) == (chosen, value)
        board.step(chosen)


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
