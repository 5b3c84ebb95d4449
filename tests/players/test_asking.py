"""Players of whole moves, wherever a player is taken."""

import importlib.util
import random
import types

import numpy as np
import pytest
from helpers import position, stepped, zeros
from in_process import command

import arimaa
from arimaa import Board, Clock, Engine, GreedyPlayer, RandomPlayer, SearchPlayer, play_match
from arimaa._envs.against_opponent import AgentVsOpponent
from arimaa._players.clock import hurry

PUZZLE = arimaa.Puzzle(Board.parse("Ra6 Db7 ca8 rc8 dc7 Cd2 g"), "goal", "composed")


class Bot:
    """It has no `close`, answers in text, and wrecks the board that it is given."""

    def __init__(self):
        self.calls = []

    def play(self, board, *, clock, seed):
        self.calls.append((board.in_setup, board.steps_left, clock))
        move = board.goal_move() or RandomPlayer().play(
            board, seed=random.Random(seed).getrandbits(9)
        )
        while board.ply:
            board.undo()
        return str(move)


def in_an_environment(player):
    games = AgentVsOpponent(3, player, None, None, 4, "raise")
    games.reset(np.random.default_rng(0), seeded=True)
    for _ in range(30):
        games.step(games.env.sample())


def in_a_widget(player):
    from arimaa._interactive.session import PlaySession

    session = PlaySession(player, Board(), arimaa.Color.SILVER, 0)
    session.reply()
    assert session.board.ply == 1


SHORT = {"games": 2, "max_turns": 4, "seed": 0, "start": Board()}
USES = {
    "batches": lambda player: play_match(player, RandomPlayer(), **SHORT),
    "itself": lambda player: play_match(player, player, **SHORT),
    "threads": lambda player: play_match(player, Engine(nodes=4), concurrency=2, **SHORT),
    "clock": lambda player: play_match(player, RandomPlayer(), time_control="1h", **SHORT),
    "tournament": lambda player: arimaa.tournament({"a": player, "b": RandomPlayer()}, **SHORT),
    "opponent": lambda player: arimaa.self_play(opponent=player, simulations=0, **SHORT),
    "learner": lambda player: arimaa.self_play(player, **SHORT),
    "solve": lambda player: arimaa.solve(player, [PUZZLE]),
    "environment": in_an_environment,
}
# .ci/run runs this file again beside the extras.
if importlib.util.find_spec("anywidget"):
    USES["widget"] = in_a_widget
everywhere = pytest.mark.parametrize("use", USES)


@everywhere
def test_play_is_called_once_a_turn(use):
    USES[use](bot := Bot())
    assert {(is_setup, left) for is_setup, left, _ in bot.calls} <= {(True, 8), (False, 4)}
    assert any(is_setup for is_setup, *_ in bot.calls) == (use != "solve")
    assert {type(clock) for *_, clock in bot.calls} == {Clock if use == "clock" else type(None)}


@everywhere
@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        ("Ed4n Ed5n", arimaa.IllegalMoveError, "Ed4n"),
        ("what?", arimaa.ParseError, "what"),
        (None, TypeError, "returned None, not a Move"),
        (12, TypeError, "not a Move"),
    ],
)
def test_a_bad_move_names_the_player_and_the_cause(use, answer, error, cause):
    class Wrong:
        def play(self, board, *, clock, seed):
            return answer

    with pytest.raises(error, match=rf"^(Wrong|a, ).*{cause}"):
        USES[use](Wrong())


BUILT_IN = [RandomPlayer, GreedyPlayer, SearchPlayer, lambda: Engine(nodes=4)]


def overriding(name, base, calls, calls_up_to=None):
    """A subclass's instance, whose one method notes its calls and defers to one of its base."""
    player = base()

    def method(self, given, **options):
        calls.append(given)
        if calls_up_to is None:
            return getattr(super(type(self), self), name)(given, **options)
        if calls_up_to == "play":
            return [b.move_to_actions(super(type(self), self).play(b))[0] for b in given]
        ply = given.ply
        while given.ply == ply:
            given.step(super(type(self), self).choose([given])[0])
        return given.moves[-1]

    player.__class__ = type("Sub", (type(player),), {name: method})
    return player


@everywhere
@pytest.mark.parametrize("name", ["choose", "play"])
@pytest.mark.parametrize("base", BUILT_IN[::3])
def test_an_override_is_what_plays(use, name, base):
    USES[use](overriding(name, base, calls := []))
    assert calls


@pytest.mark.parametrize("base", BUILT_IN)
def test_the_other_method_goes_through_an_override(base):
    board = Board.standard()
    assert overriding("choose", base, calls := []).play(board) in board.legal_moves()
    assert calls
    player = overriding("play", base, calls := [])
    while board.ply == 2:
        board.step(player.choose([board])[0])
    assert len(calls) == 1


@pytest.mark.parametrize("base", BUILT_IN)
@pytest.mark.parametrize(("name", "other"), [("choose", "play"), ("play", "choose")])
def test_an_override_may_call_the_other_method(base, name, other):
    player = overriding(name, base, [], other)
    match = play_match(player, RandomPlayer(), 1, start=Board.standard(), max_turns=2)
    assert len(match.games[0].moves) == 4


def test_an_engine_behind_an_overridden_choose_keeps_to_the_clock():
    """Its own limit would take far longer than a test may."""
    player = overriding("choose", lambda: Engine(time=1000), [])
    match = play_match(player, RandomPlayer(), 1, time_control="0s/5s", max_turns=2)
    assert match.games[0].outcome.termination == "score"


@pytest.mark.parametrize("make", [*BUILT_IN, lambda: Engine(level=1)])
def test_every_built_in_player_plays_at_any_moment(make):
    player, opened = make(), stepped(Board.standard(), "Ee2n")
    (placed := Board()).step(placed.legal_actions()[0])
    for board in (Board(), placed, Board.standard(), opened):
        before = board.copy()
        assert make().play(board, seed=1) == make().play(board, seed=1)
        move = player.play(board)
        assert (board, type(move)) == (before, arimaa.Move)
        board.play(move)
        assert (board.ply, board.steps_so_far) == (before.ply + 1, None)
    (over := position("Rb7")).play("Rb7n")
    with pytest.raises(ValueError, match="over"):
        player.play(over)
    with pytest.raises(TypeError, match="clock must be a Clock or None, not float"):
        player.play(Board(), clock=1.0)


def test_an_engine_plays_at_its_level():
    class Wrapped:
        def play(self, board, *, clock, seed):
            return Engine(level=1).play(board, clock=clock, seed=seed)

    assert play_match(Wrapped(), Engine(level=5), 10, seed=0).score <= 0.2


@pytest.mark.parametrize("player", [Engine(time=1000), SearchPlayer(zeros, 2**20)])
def test_a_built_in_player_keeps_to_a_clock(player):
    board = Board.standard()
    assert player.play(board, clock=Clock("0.05s")) in board.legal_moves()


def test_the_clock_runs_and_is_read_only(now):
    clock = Clock("10s/20s")
    assert (clock.budget, clock.remaining) == (10, 30)
    now[0] += 4
    assert repr(clock) == "<Clock: a budget of 6.000 s, and 26.000 s remaining>"
    hurry(clock)
    assert (clock.budget, clock.remaining) == (0, 26)
    now[0] += 100
    assert clock.remaining == 0
    with pytest.raises(AttributeError):
        clock.budget = 5


def test_a_match_shows_each_turns_own_time(now):
    seen = []

    class Thinker:
        def play(self, board, *, clock, seed):
            seen.append(clock.remaining)
            now[0] += 5
            return RandomPlayer().play(board, seed=seed)

    (game,) = play_match(
        Thinker(), RandomPlayer(), 1, start=Board(), time_control="2s/7s", seed=0
    ).games
    assert (seen, game.outcome.termination) == ([67, 9, 6, 3], "time")


def test_a_turn_in_progress_is_finished():
    start, bot = stepped(Board.standard(), "Ee2n"), Bot()
    (game,) = play_match(bot, RandomPlayer(), 1, start=start, max_turns=1).games
    assert (bot.calls, str(game.moves[2])[:4]) == ([(False, 3, None)], "Ee2n")


def test_a_forfeit_by_play_loses_only_its_game():
    class Picky(Bot):
        def play(self, board, **options):
            if board.to_move == arimaa.Color.SILVER:
                raise arimaa.ForfeitError("only gold", 7)
            return super().play(board, **options)

    match = play_match(Picky(), RandomPlayer(), 4, max_turns=2, seed=0)
    assert [game.outcome.termination for game in match.games] == ["score", "forfeit"] * 2
    assert str(match).endswith("; 2 lost by forfeit or on time")


def test_what_is_a_player():
    class Declared(arimaa.Player):
        play, calls = Bot.play, []

    class Both(Bot):
        choose = RandomPlayer().choose

    for player in (Bot(), Declared(), types.SimpleNamespace(play=Bot().play), both := Both()):
        assert isinstance(player, arimaa.Player)
        assert len(play_match(player, RandomPlayer(), **SHORT).games) == 2
    assert both.calls == []
    assert (issubclass(Bot, arimaa.Player), issubclass(int, arimaa.Player)) == (True, False)
    assert not any(isinstance(x, arimaa.Player) for x in (Bot, Board(), zeros, None))


def test_choose_cannot_change_the_game():
    class Vandal:
        def choose(self, boards, *, seed):
            actions = RandomPlayer().choose(boards, seed=seed)
            for board, action in zip(boards, actions, strict=True):
                board.step(action)
            return actions

    games = [play_match(p, RandomPlayer(), **SHORT).games for p in (Vandal(), RandomPlayer())]
    assert [game.moves for game in games[0]] == [game.moves for game in games[1]]


BOT = """
class Bot:
    def __init__(self, move=None):
        self.move = move
    def play(self, board, *, clock, seed):
        while clock and clock.budget:
            pass
        return self.move or board.goal_move() or board.legal_moves()[0]
"""


def test_on_the_command_line(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    bot, terms = f"{tmp_path / 'bot.py'}:Bot", ("--games", 2, "--max-turns", 2)
    for name in ("match", "tournament"):
        assert "score" in command(name, bot, "random", *terms).stdout
    command("match", f"{bot}:Ed4n", "random", *terms, "--out", out := tmp_path / "games.pgn")
    assert all("Bot chose an illegal move" in g.tags["Reason"] for g in arimaa.read_games(out))
    recorded = command("self-play", "--player", bot, *terms, "--out", tmp_path / "data")
    assert "played 2 games" in recorded.stdout
    # With an hour for the move, only `stop` ends its thinking.
    for messages in ("go\n", "setoption name tcmove value 3600\ngo\nstop\n"):
        assert (
            command("aei", bot, input=messages).stdout == f"bestmove {Board().legal_moves()[0]}\n"
        )
    failed = command("aei", f"{bot}:Ed4n", input="go\n").stdout
    assert ("Bot: " in failed, failed.endswith("bestmove resign\n")) == (True, True)
