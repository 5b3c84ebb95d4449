"""Whatever is changed between two calls of a job, it never reports the old results as new."""

import dataclasses
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import hashed, zeros
from in_process import command

import arimaa
from arimaa import AEIPlayer, Engine, GreedyPlayer, RandomPlayer, SearchPlayer, _core, read_games

TERMS = {"seed": 0, "max_turns": 2}
UNKNOWN = "cannot be known.*resume=True or --resume; to begin anew, choose another"
BOTH_WAYS = ".*give what it was begun with; to begin anew, choose another"
# Each job with a player, and how many games it then has.
WITH_PLAYER = {
    "match": lambda player, games, **more: len(
        arimaa.play_match(player, RandomPlayer(), games, names=("a", "b"), **TERMS | more).games
    ),
    "tournament": lambda player, games, **more: len(
        arimaa.tournament({"a": player, "b": RandomPlayer()}, games, **TERMS | more).games
    ),
    "league": lambda player, games, **more: (
        arimaa.self_play(zeros, games, simulations=0, opponent=player, **TERMS | more).num_games
    ),
}
SOURCE = arimaa.self_play(zeros, 4, simulations=0, **TERMS)
GAMES = list(SOURCE.games())
WITH_EVALUATOR = {
    "self-play": lambda evaluate, games, **more: (
        arimaa.self_play(evaluate, games, simulations=0, **TERMS | more).num_games
    ),
    "opponent": lambda evaluate, games, **more: WITH_PLAYER["league"](evaluate, games, **more),
    "reanalysis": lambda evaluate, games, **more: (
        SOURCE.filter(lambda game: game in GAMES[:games])
        .reanalyse(evaluate, simulations=0, **more)
        .num_games
    ),
    "search player": lambda evaluate, games, **more: WITH_PLAYER["match"](
        SearchPlayer(evaluate, 0), games, **more
    ),
    "review": lambda evaluate, games, **more: len(
        arimaa.annotate_games(Engine(evaluate, nodes=2), GAMES[:games], **more)
    ),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def assert_refused(words, job, *arguments, **options):
    def stored():
        return {file: file.read_bytes() for file in Path().glob("out*/*")} or Path(
            "out"
        ).read_bytes()

    before = stored()
    with pytest.raises(ValueError, match=words):
        job(*arguments, out="out", **options)
    assert stored() == before


BOT = """
import runpy, time
import numpy as np
import arimaa

WEIGHTS = int(open("weights").read())
CONFIG = {"pick": 0}
helper = runpy.run_path("helper.py")["helper"]

class Bot:
    def __init__(self, picks, **options):
        self.picks, self.options = picks, options
        self.buffer, self.calls, self.began = np.random.random(9), 0, time.time()

    def choose(self, boards, *, seed):
        self.calls += 1
        pick = WEIGHTS + CONFIG["pick"] + helper() + self.picks[0] + self.options["shift"]
        return [(board.legal_actions() * 2)[pick] for board in boards]

    def close(self):
        pass

bot = Bot([0], shift=0)
if __name__ == "__main__":
    arimaa.serve_aei(bot)
"""
FILES = {"mybot.py": BOT, "weights": "0", "helper.py": "def helper(): return 0"}
EDITS = {
    "a network loaded at import": ("weights", "0", "1"),
    "a helper module": ("helper.py", "0", "1"),
    "a config dict": ("mybot.py", '"pick": 0', '"pick": 1'),
    "a constructor's list": ("mybot.py", "[0],", "[1],"),
    "a constructor's options": ("mybot.py", "shift=0", "shift=1"),
}
LOADERS = {
    "own player": lambda: runpy.run_path("mybot.py")["bot"],
    "outside engine": lambda: AEIPlayer([sys.executable, "-m", "mybot"], move_time=60),
}


@pytest.mark.parametrize("job", WITH_PLAYER)
@pytest.mark.parametrize("kind", LOADERS)
def test_a_users_player_resumes_only_on_the_users_word(job, kind):
    def play(games, **options):
        player = LOADERS[kind]()
        try:
            return WITH_PLAYER[job](player, games, **options)
        finally:
            player.close()

    for name, text in FILES.items():
        Path(name).write_text(text)
    assert play(2, out="out") == 2
    assert_refused(UNKNOWN, play, 2)
    for name, old, new in EDITS.values():
        assert old in FILES[name]
        Path(name).write_text(FILES[name].replace(old, new))
        assert_refused(UNKNOWN, play, 2)
        Path(name).write_text(FILES[name])
    assert_refused("seed|max_turns|MaxTurns", play, 4, resume=True, max_turns=3)
    assert play(4, out="out", resume=True) == 4


class Mine(RandomPlayer):
    """A subclass may do anything."""


@pytest.mark.parametrize("job", WITH_PLAYER.values(), ids=list(WITH_PLAYER))
@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (RandomPlayer(), GreedyPlayer(), "class RandomPlayer, not GreedyPlayer"),
        (RandomPlayer(), Mine(), "class RandomPlayer, not unknown"),
        (Mine(), RandomPlayer(), "class unknown, not RandomPlayer"),
        (Engine(nodes=4), Engine(nodes=5), "nodes 4, not 5"),
    ],
)
def test_the_users_word_covers_no_change_that_is_known(job, first, second, words):
    job(first, 2, out="out")
    assert_refused(words + BOTH_WAYS, job, second, 2, resume=True)


@pytest.mark.parametrize("job", WITH_PLAYER.values(), ids=list(WITH_PLAYER))
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("VERSION", "9.0.0", f"release {arimaa.__version__}, not 9.0.0"),
        ("search_params", lambda: [("cpuct", 7.0)], "default parameters .*, not cpuct=7"),
    ],
)
def test_an_upgrade_does_not_mix_two_engines(monkeypatch, job, name, value, words):
    job(Engine(nodes=4), 2, out="out")
    with monkeypatch.context() as patch:
        patch.setattr(_core, name, value)
        assert_refused(words + BOTH_WAYS, job, Engine(nodes=4), 4, resume=True)
    assert job(Engine(nodes=4), 4, out="out") == 4


def negating_values(plane):
    def evaluate(observations):
        logits, values = hashed(observations)
        return logits, np.where(observations[:, plane].any((1, 2)), -values, values)

    return evaluate


def rounded(bits):
    """As in a type with so many bits of precision, after a few layers' errors have added up."""
    return lambda observations: [
        each * (1 + 2.0 ** (1 - bits) * np.sin(1e4 * each)) for each in hashed(observations)
    ]


def never_passing(observations):
    logits, values = hashed(observations)
    return logits - 9 * (np.arange(273) == arimaa.END_TURN), values


@pytest.mark.parametrize("job", WITH_EVALUATOR.values(), ids=list(WITH_EVALUATOR))
def test_an_evaluator_is_known_by_its_outputs(job):
    job(hashed, 1, out="out")
    # Pushes, pulls, each step of a turn, set-ups and repetitions.
    for plane in 14, 15, 17, 18, 19, 20, 21, 23:
        words = f"other (opponent )?evaluator values{BOTH_WAYS}"
        assert_refused(words, job, negating_values(plane), 1, resume=True)
    assert_refused("other (opponent )?evaluator policy", job, never_passing, 1)
    float16, bfloat16 = rounded(11), rounded(8)
    assert [job(each, n, out="out") for n, each in enumerate([hashed, float16, bfloat16], 2)] == [
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("job", WITH_EVALUATOR.values(), ids=list(WITH_EVALUATOR))
def test_a_random_evaluator_resumes_only_on_the_users_word(job):
    rng = np.random.default_rng(0)

    def noisy(observations):
        return rng.random((len(observations), 273)), rng.random(len(observations))

    job(noisy, 2, out="out")
    assert_refused(UNKNOWN, job, noisy, 2)
    assert_refused("other (opponent )?evaluator", job, hashed, 2, resume=True)
    assert job(noisy, 4, out="out", resume=True) == 4


@dataclasses.dataclass
class Remote(RandomPlayer):
    api_key: str


def test_a_secret_reaches_no_name_and_no_file():
    player = Remote("s3cret")
    match = arimaa.play_match(player, RandomPlayer(), 2, out="match.pgn", **TERMS)
    data = arimaa.self_play(zeros, 2, "data", opponent=player, simulations=0, **TERMS)
    puzzle = arimaa.Puzzle(arimaa.Board.parse("Ra5 rh8 g"), "goal")
    assert match.players[0] == arimaa.solve(player, [puzzle]).player == "Remote"
    with pytest.raises(TypeError) as refused:
        arimaa.play_match({"api_key": "s3cret"}, player)
    shown = [match, match._repr_html_(), match.games[0].html(), *data.games(), refused.value]
    assert not any("s3cret" in str(each) for each in shown)
    files = [Path("match.pgn"), *Path("data").iterdir()]
    assert not any(b"s3cret" in file.read_bytes() for file in files)


@pytest.mark.parametrize("kind", ["match", "tournament"])
def test_the_commands_keep_arguments_out_of_names_and_resume_by_a_flag(kind):
    Path("bot.py").write_text(
        "import arimaa\nclass Bot(arimaa.RandomPlayer):\n    def __init__(self, key): pass"
    )
    line = kind, "bot.py:Bot:s3cret", "bot.py:Bot:s3cret2", "--max-turns", 1, "--out", "out.pgn"
    assert command(*line, "--games", 2).returncode == 0
    assert re.search(UNKNOWN, command(*line, "--games", 4).stderr)
    assert command(*line, "--games", 4, "--resume").returncode == 0
    assert len(list(read_games("out.pgn"))) == 4
    assert "s3cret" not in Path("out.pgn").read_text()


@pytest.mark.parametrize("action", [arimaa.END_TURN, 12, 260])
def test_a_bias_for_one_action_is_another_evaluator(tmp_path, action):
    def play(bias):
        def evaluate(boards):
            logits, values = arimaa.Network.builtin().evaluate(boards)
            logits[:, action] += bias
            return logits, values

        evaluate.inputs = "boards"
        return arimaa.self_play(evaluate, 1, tmp_path, simulations=0, seed=0, max_turns=1)

    assert len(play(0)) == len(play(0.02))
    with pytest.raises(ValueError, match="other evaluator policy"):
        play(1)
