"""Programs, pickles and files from each release keep working. Never rewrite the fixtures."""

import dataclasses
import json
import lzma
import pickle
import shutil
from unittest import mock

import interface
import numpy as np
import pytest
from helpers import ROOT, command, everything
from release import CHANGED, FIXTURES, RELEASES, broken, private_paths, promised, unpickled

import arimaa


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def stored(release):
    return unpickled(release, "classes.pickle")


def test_names_parameters_and_defaults(release):
    assert len(promised(release, "arimaa")) > 150
    assert broken(promised(release, "arimaa"), interface.names(arimaa)) == []


def test_commands_and_flags(release):
    assert "match --move-time" in promised(release, "commands")
    commands = interface.commands()
    if release == "v1":
        # With no player, `arimaa aei` runs the strongest one, whichever that now is.
        commands["aei #0"]["default"] = "'search:2048'"
    assert broken(promised(release, "commands"), commands) == []


def test_the_changelog_names_each_change():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [name for name in CHANGED if name not in changelog] == []
    assert f"## {arimaa.__version__}" in changelog


@pytest.mark.parametrize(
    ("changed", "is_kept"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, True),
        (lambda a, b=1, c=2: 0, True),
        (lambda a, b=2, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, d=0, b=1, *, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
        (lambda a, b=1: 0, False),
    ],
)
def test_what_counts_as_a_break(changed, is_kept):
    old, new = (
        {"f": {"parameters": interface.parameters(f)}} for f in (lambda a, b=1, *, c=2: 0, changed)
    )
    assert broken(old, new) == ([] if is_kept else ["f"])


def test_every_released_class_that_pickles_is_stored(release, stored):
    names = promised(release, "arimaa")
    classes = {name for name in names if isinstance(getattr(arimaa, name, None), type)}
    # A Network is large, and has a fixture of its own.
    assert classes - stored.keys() <= {"GameReader", "LegalMoves", "Network", "Player", "Writer"}
    assert all(type(stored[name]) is getattr(arimaa, name) for name in classes & stored.keys())


@pytest.mark.parametrize("again", [False, True])
def test_stored_values_are_whole(release, stored, again):
    stored = pickle.loads(pickle.dumps(stored)) if again else stored
    board = stored["Board"]
    assert board.moves[-1] == stored["Move"] == arimaa.Move("Ee2n Ee3n")
    assert (stored["Piece"], stored["Step"]) == (board["e4"], board.moves[-1].steps[0])
    assert stored["Outcome"] == board.score()
    assert (stored["Animal"], stored["Color"], stored["Termination"]) == (4, 1, "time")
    assert stored["PUCT"] == arimaa.PUCT(2.0, 0.5, 0.125)
    assert str(stored["ParseError"]) == "a.txt, line 4: unclear"
    assert (stored["ForfeitError"].reason, stored["ForfeitError"].index) == ("tired", 3)
    match = stored["Match"]
    assert (match.games[0], match.wins + match.losses) == (stored["Game"], 2)
    score = "0-2" if release == "v1" else "1-1"
    assert repr(match).startswith(f"RandomPlayer() against GreedyPlayer(): {score}")
    assert [len(stored[name]) for name in ("Batch", "TimeStep")] == [11, 8]
    assert stored["SearchResult"].visits.sum() == 4
    assert stored["Batch"].game_id[0] == next(stored["Dataset"].games()).game_id
    assert stored["VecEnv"].board(0) == arimaa.Board()
    assert stored["picture"]._repr_svg_().startswith("<svg")
    assert stored["functions"] == [getattr(arimaa, f.__name__) for f in stored["functions"]]
    assert stored["AEIPlayer"]._command == ["python", "-c", ""]

    for name in ("GreedyPlayer", "RandomPlayer", "SearchPlayer"):
        assert stored[name].choose([board], seed=0)[0] in board.legal_actions()
    assert repr(stored["SearchPlayer"]) == "SearchPlayer(simulations=5)"
    padded, boards = stored["SearchPlayer, padded"], [board, arimaa.Board.standard()]
    twin = arimaa.SearchPlayer(interface.Tilted(), 24, algorithm=arimaa.PUCT(2.0, 0.5, 0))
    assert np.array_equal(padded.choose(boards, seed=0), twin.choose(boards, seed=0))
    assert padded._evaluate.given == ((7, 24, 8, 8), "uint8")


@pytest.mark.parametrize("release", RELEASES[1:])
@pytest.mark.parametrize("again", [False, True])
def test_the_values_since_the_second_release_are_whole(release, stored, again):
    stored = pickle.loads(pickle.dumps(stored)) if again else stored
    board, analysis, note = stored["Board"], stored["Analysis"], stored["Annotation"]
    assert (analysis.board, len(analysis.lines), analysis.nodes) == (board, 2, 41)
    assert str(analysis).count("2s ") == 2
    assert (note.value, note.mark, note.variations) == (0.25, "!?", [stored["Match"].games[1]])
    assert (stored["Gumbel"], stored["Losses"]) == (arimaa.Gumbel(4), (2.5, 0.5))
    assert (stored["SearchResult"].q.shape, stored["SearchResult"].evaluations) == ((1, 273), 5)
    tested, table = stored["Match, tested"], stored["Tournament"]
    assert (len(tested.games), tested.verdict, tested.llr is None) == (4, None, False)
    assert tested.elo_interval[0] < tested.elo < tested.elo_interval[1]
    assert (table.ratings["random"], len(table.games), "search" in repr(table)) == (0, 2, True)
    assert repr(stored["Engine"]) == "Engine(time=1)"
    assert stored["Engine"].analyse(board, nodes=9) == arimaa.Engine(nodes=9).analyse(board)
    called = stored["Engine, called"]
    assert repr(called) == "Engine(network, time=9, nodes=30)"
    assert called.analyse(board).move in board.legal_moves()
    assert called._searcher.evaluate.given == ((7, 24, 8, 8), "float32")


@pytest.mark.parametrize("again", [False, True])
def test_the_third_releases_values_are_whole(again):
    stored = unpickled("v3", "classes.pickle")
    stored = pickle.loads(pickle.dumps(stored)) if again else stored
    assert repr(stored["Engine, level"]) == "Engine(level=2, params={'cpuct': 0.5})"
    assert stored["ValidatedLosses"] == (2.5, 0.5, stored["Metrics"])
    assert stored["Metrics"][:3] == (2.5, 0.25, 0.5)
    assert stored["TrainConfig"] == arimaa.TrainConfig(reuse=2, engine_params={"cpuct": 0.5})
    puzzle, score = stored["Puzzle"], stored["PuzzleScore"]
    assert (puzzle.source, puzzle.accepts("Ra6e Db7w Rb6n Rb7n")) == ("composed", True)
    assert (score.puzzles, score.score) == ((puzzle,), 1)


def test_the_stored_network_of_version_2(tmp_path):
    def unpacked(name):
        return lzma.decompress((FIXTURES / "v3" / "network" / f"{name}.xz").read_bytes())

    (file := tmp_path / "network").write_bytes(unpacked("network.safetensors"))
    expected = json.loads((FIXTURES / "v3" / "network" / "expected.json").read_text())
    for network in arimaa.Network.load(file), pickle.loads(unpacked("network.pickle")):
        assert interface.describe_network(network) == expected


def test_a_stored_table_of_puzzles_reads_and_resumes(tmp_path):
    table = shutil.copy(FIXTURES / "v3" / "puzzles.tsv", tmp_path)
    old = arimaa.read_puzzles(table)
    assert [(each.kind, each.source) for each in old] == [("goal", f"game {n}, 2g") for n in (1, 2)]
    (more := tmp_path / "more.txt").write_text(f"{interface.GAMES}\n1g Ra6 Db7 Ch2\n1s ca8 rc8 dc7")
    assert command("puzzles", more, "--out", table).returncode == 0
    assert (arimaa.read_puzzles(table)[:2], len(arimaa.read_puzzles(table))) == (old, 3)


def test_a_stored_review_keeps_apart_what_the_engine_wrote():
    engine = arimaa.Engine(nodes=50)
    originals = arimaa.read_games(FIXTURES / "v3" / "games.txt")
    for stored, original in zip(
        arimaa.read_games(FIXTURES / "v3" / "review.pgn"), originals, strict=True
    ):
        note = stored.annotations[0]
        assert (note.mark, note.value > 0.5, len(note.variations)) == ("?", True, 1)
        assert "mine\nMisses a goal" in note.comment
        assert engine.annotate(stored).annotations == engine.annotate(original).annotations


@pytest.mark.parametrize("release", RELEASES[1:])
@pytest.mark.parametrize("name", ["match.pgn", "tournament.pgn"])
def test_a_stored_match_file_resumes(release, tmp_path, name):
    old = list(arimaa.read_games(path := shutil.copy(FIXTURES / release / name, tmp_path)))

    def play(players, **more):
        terms = {"games": 6, "out": path, "max_turns": 2} | more
        if name == "match.pgn":
            return arimaa.play_match(*players.values(), **terms)
        return arimaa.tournament(players, **terms)

    with pytest.raises(ValueError, match=r"no full record.*resume=True"):
        play(interface.players())
    if release == "v3":
        warmer = {"search": arimaa.SearchPlayer(interface.Tilted(), 2, temperature=1)}
        with pytest.raises(ValueError, match="temperature 0, not 1"):
            play(interface.players() | warmer, resume=True)
    result = play(interface.players(), resume=True)
    assert (len(old), len(result.games)) == (4 if name == "match.pgn" else 2, 6)
    assert {game.moves for game in old} == {game.moves for game in result.games[: len(old)]}
    assert list(arimaa.read_games(path))[: len(old)] == old


def test_the_third_releases_other_jobs_resume(tmp_path):
    shutil.copytree(FIXTURES / "v3", tmp_path, dirs_exist_ok=True)
    tilted, data = interface.Tilted(), arimaa.Dataset(tmp_path / "self-play")
    # The network has no part in what is tested, and may have been replaced since.
    with mock.patch("arimaa._mcts.fingerprints.evaluator_name", return_value="Network a73d6987"):
        jobs = {
            "own-player.pgn": lambda n, **more: (
                arimaa.play_match(
                    interface.First(),
                    arimaa.Engine(nodes=8, memory=256 * n),
                    4,
                    max_turns=2,
                    **more,
                ).games
            ),
            "review.pgn": lambda n, **more: arimaa.annotate_games(
                arimaa.Engine(nodes=25 * n),
                2 * [*arimaa.read_games(tmp_path / "games.txt")],
                **more,
            ),
            "self-play": lambda n, **more: arimaa.self_play(
                tilted, 4, simulations=n, **interface.TERMS, **more
            ).games(),
            "reanalysis": lambda n, **more: (
                arimaa.Dataset.mix([(data, 1), (data, 1)])
                .reanalyse(tilted, simulations=n, **more)
                .games()
            ),
        }
        for name, job in jobs.items():
            with pytest.raises(ValueError, match="resume=True"):
                job(2, out=tmp_path / name)
            with pytest.raises(ValueError, match="give what it was begun with"):
                job(3, out=tmp_path / name, resume=True)
            assert len(list(job(2, out=tmp_path / name, resume=True))) == 4


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_stored_training_run_resumes(release, tmp_path):
    shutil.unpack_archive(FIXTURES / release / "run.tar.xz", tmp_path, filter="data")
    curve = (tmp_path / "curve.csv").read_text()
    before = arimaa.Network.load(tmp_path / "network.safetensors")
    games = {game.game_id for game in arimaa.Dataset(tmp_path / "games").games()}
    assert repr(arimaa.train(tmp_path, 0, threads=1, seed=7)) != repr(before)
    now = (tmp_path / "curve.csv").read_text()
    assert (now.startswith(curve), curve.count("\n"), now.count("\n")) == (True, 3, 4)
    assert games < {game.game_id for game in arimaa.Dataset(tmp_path / "games").games()}


def test_a_stored_run_keeps_the_defaults_that_it_began_with(tmp_path):
    shutil.unpack_archive(FIXTURES / "v3" / "run.tar.xz", tmp_path, filter="data")
    stored = arimaa.TrainConfig.load(tmp_path)
    given = dataclasses.replace(stored, batch_size=None, value_loss_weight=None)
    for _ in range(2):
        arimaa.train(tmp_path, 0, threads=1, config=given)
        assert arimaa.TrainConfig.load(tmp_path) == stored
    assert (stored.batch_size, stored.value_loss_weight) == (1024, 10)


@pytest.mark.parametrize("release", RELEASES[1:])
def test_stored_self_play_reads(release):
    data = arimaa.Dataset(FIXTURES / release / "self-play")
    assert (data.num_games, data.seeds, len(everything(data).action)) == (2, [0], len(data))


def test_new_pickles_name_only_paths_that_stay():
    assert private_paths(interface.plain_values()) == set()


@pytest.mark.parametrize("name", ["AEIPlayer", "GreedyPlayer", "Match", "PUCT", "SearchPlayer"])
def test_a_pickle_from_a_later_release_is_refused(stored, name):
    value = stored[name]
    with pytest.raises(ValueError, match=f"{name} has format 99, which needs a newer release"):
        value.__setstate__(value.__getstate__() | {"arimaa_format": 99})
