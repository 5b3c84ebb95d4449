"""Search parameters: from Python, in pickles, over AEI and on the command line."""

import copy
import math
import pickle

import numpy as np
import pytest
from in_process import command

from arimaa import Board, Engine, _core
from arimaa._base.resuming import difference
from arimaa._cli.player_names import make_player
from arimaa._engine.engine import searcher_of
from arimaa._players.players import player_fingerprint

TABLE = {name: (default, low, high) for name, default, low, high, _ in _core.search_params()}
DEFAULTS = {name: default for name, (default, _, _) in TABLE.items()}
CPUCT, FPU = TABLE["cpuct"][2], TABLE["fpu_reduction"][2]


def test_params_has_every_name_and_is_read_only():
    given = {"cpuct": np.float64(CPUCT)}
    engine = Engine(params=given)
    given.clear()
    assert (Engine().params, engine.params) == (DEFAULTS, DEFAULTS | {"cpuct": CPUCT})
    assert Engine(params=engine.params).params == engine.params
    with pytest.raises(TypeError):
        engine.params["cpuct"] = 1


def test_a_parameter_changes_the_search_and_discards_kept_nodes():
    board, engine = Board.standard(), Engine(nodes=2000)
    usual = engine.analyse(board)
    changed = Engine(nodes=2000, params={"cpuct": CPUCT}).analyse(board)
    assert Engine(nodes=2000, params=DEFAULTS).analyse(board) == usual != changed
    searcher_of(engine).params = {"cpuct": CPUCT}
    assert engine.analyse(board) == changed


@pytest.mark.parametrize(
    ("params", "error", "named"),
    [
        ({"cpcut": 1}, ValueError, "cpcut"),
        ({"cpuct": CPUCT + 1}, ValueError, "cpuct"),
        ({"cpuct": math.nan}, ValueError, "cpuct"),
        ({"cpuct": "1"}, TypeError, "cpuct must be a number"),
        ({1: 1}, TypeError, "params must be a dict"),
        ([], TypeError, "params must be a dict"),
    ],
)
def test_bad_params_are_named(params, error, named):
    with pytest.raises(error, match=named):
        Engine(params=params)


def test_only_changed_params_are_shown_stored_and_fingerprinted():
    plain, same, tuned = (Engine(params=p) for p in (None, DEFAULTS, DEFAULTS | {"cpuct": CPUCT}))
    assert repr(same) == "Engine(time=1)"
    assert repr(tuned) == f"Engine(time=1, params={{'cpuct': {CPUCT}}})"
    before = player_fingerprint(plain)
    assert player_fingerprint(same) == before
    assert difference(before, player_fingerprint(tuned)) == f"param cpuct unset, not {CPUCT}"
    assert b"fpu_reduction" not in pickle.dumps(tuned)
    assert pickle.loads(pickle.dumps(tuned)).params == copy.copy(tuned).params == tuned.params


@pytest.mark.parametrize("stale", [{"retired": 1.0}, {"fpu_reduction": FPU + 1}])
def test_a_pickle_opens_without_the_params_that_this_release_refuses(stale):
    engine = Engine()
    with pytest.warns(UserWarning, match=f"lost its {next(iter(stale))}"):
        engine.__setstate__(engine.__getstate__() | {"_params": {"cpuct": CPUCT} | stale})
    assert engine.params == DEFAULTS | {"cpuct": CPUCT}


def test_setoption(monkeypatch):
    made, make = [], _core.SearchParams
    monkeypatch.setattr(_core, "SearchParams", lambda values: made.append(values) or make(values))
    options = [("cpuct", CPUCT), ("fpu_reduction", FPU), ("cpuct", CPUCT + 1), ("cpuct", "high")]
    lines = [f"setoption name {name} value {value}" for name, value in options]
    lines += [f"setposition {Board.standard().short()}", "go"]
    finished = command("aei", "engine:9", input="\n".join(lines))
    assert (finished.returncode, finished.stdout.count("log Warning: cpuct cannot be")) == (0, 2)
    assert made[-1] == {"cpuct": CPUCT, "fpu_reduction": FPU}
    assert "unrecognized option cpuct" in command("aei", "random", input=lines[0]).stdout


@pytest.mark.parametrize("name", ["engine", "engine:0.05s", "engine:9:builtin"])
def test_the_command_line(name):
    engine = make_player(f"{name}:cpuct={CPUCT},fpu_reduction={FPU}")
    assert engine.params == DEFAULTS | {"cpuct": CPUCT, "fpu_reduction": FPU}
    assert repr(engine).startswith(repr(make_player(name))[:-1])


def test_the_command_line_names_players_by_their_params_and_refuses_bad_ones():
    line = ["engine:2", "--games", 1, "--max-turns", 1]
    assert "params={'cpuct': " in command("match", f"engine:2:cpuct={CPUCT}", *line).stdout
    for text, named in [("cpcut=1", "cpcut"), ("cpuct=x", "'cpuct=x' is not NAME=NUMBER")]:
        assert named in command("match", f"engine:2:{text}", *line).stderr
