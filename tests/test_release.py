"""Programs and pickles from the first release keep working. Never rewrite its fixtures."""

import pickle

import interface
import numpy as np
import pytest
from release import STORED, broken, private_paths, promised

import arimaa


@pytest.fixture
def stored():
    return pickle.loads((STORED / "classes.pickle").read_bytes())


def test_names_parameters_and_defaults():
    assert len(promised("arimaa")) > 150
    assert broken(promised("arimaa"), interface.names(arimaa)) == []


def test_commands_and_flags():
    assert "match --move-time" in promised("commands")
    commands = interface.commands()
    # With no player, `arimaa aei` runs the strongest one, whichever that now is.
    assert commands["aei #0"]["default"] == "'engine'"
    commands["aei #0"]["default"] = "'search:2048'"
    assert broken(promised("commands"), commands) == []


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


def test_every_released_class_that_pickles_is_stored(stored):
    classes = {n for n in promised("arimaa") if isinstance(getattr(arimaa, n, None), type)}
    assert classes - stored.keys() == {"GameReader", "LegalMoves", "Player"}
    assert all(type(stored[name]) is getattr(arimaa, name) for name in classes & stored.keys())


@pytest.mark.parametrize("again", [False, True])
def test_stored_values_are_whole(stored, again):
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
    assert repr(match).startswith("RandomPlayer() against GreedyPlayer(): 0-2")
    assert [len(stored[name]) for name in ("Batch", "SearchResult", "TimeStep")] == [11, 4, 8]
    assert stored["SearchResult"].visits.sum() == 4
    assert stored["Batch"].game_id[0] == next(stored["Dataset"].games()).game_id
    assert stored["VecEnv"].board(0) == arimaa.Board()
    assert stored["picture"]._repr_svg_().startswith("<svg")
    assert stored["functions"] == [getattr(arimaa, f.__name__) for f in stored["functions"]]
    assert repr(stored["AEIPlayer"]) == "AEIPlayer(\"python -c ''\")"

    for name in ("GreedyPlayer", "RandomPlayer", "SearchPlayer"):
        assert stored[name].choose([board], seed=0)[0] in board.legal_actions()
    assert repr(stored["SearchPlayer"]) == "SearchPlayer(simulations=5)"
    padded, boards = stored["SearchPlayer, padded"], [board, arimaa.Board.standard()]
    twin = arimaa.SearchPlayer(interface.Tilted(), 24, algorithm=arimaa.PUCT(2.0, 0.5, 0))
    assert np.array_equal(padded.choose(boards, seed=0), twin.choose(boards, seed=0))
    assert padded._evaluate.given == ((7, 24, 8, 8), "uint8")


def test_new_pickles_name_only_paths_that_stay():
    assert private_paths(interface.plain_values()) == set()


@pytest.mark.parametrize("name", ["AEIPlayer", "GreedyPlayer", "Match", "PUCT", "SearchPlayer"])
def test_a_pickle_from_a_later_release_is_refused(stored, name):
    value = stored[name]
    with pytest.raises(ValueError, match=f"{name} has format 99, which needs a newer release"):
        value.__setstate__(value.__getstate__() | {"arimaa_format": 99})
