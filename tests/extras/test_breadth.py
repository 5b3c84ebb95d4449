"""The benchmark of breadth has a case for everything public, and each case runs."""

import enum
import importlib
import inspect
import sys
import types

import interface
import pytest
from helpers import ROOT

import arimaa

sys.path.append(str(ROOT / "benches"))
import breadth

CASES = list(breadth.cases())
TIMED = {name for case in CASES for name in case.name.partition(",")[0].split()}
# Exceptions, enums, named tuples, constants and stored fields have nothing to time. Nor have these.
UNTIMED = {
    *(
        "Learner",
        "Learner.evaluate",
        "Learner.fields",
        "Learner.fit",
        "Learner.load",
        "Learner.save",
    ),
    *("Player", "Player.choose", "Player.close", "Player.play"),
    *("Analysis", "Match", "Outcome", "Piece", "PuzzleScore", "SearchResult", "Step", "Tournament"),
    "SearchNode",
}


def runs_code(member):
    is_slot = isinstance(member, types.MemberDescriptorType)
    return inspect.isroutine(member) or (hasattr(member, "__get__") and not is_slot)


def calls(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isroutine(value):
            yield name
        elif isinstance(value, type) and not issubclass(value, Exception | enum.Enum | tuple):
            yield name
            for member in interface.members(value):
                # A `with` block is timed by `close`.
                is_with = member in ("__enter__", "__exit__")
                if runs_code(getattr(value, member, None)) and not is_with:
                    yield f"{name}.{member}"


def test_every_call_has_a_case():
    assert set(calls(arimaa)) - TIMED == UNTIMED


@pytest.mark.parametrize("extra", [name for name in interface.EXTRAS if name != "ray"])
def test_every_call_of_an_extra_has_a_case(extra):
    module = importlib.import_module(f"arimaa.{extra}")
    assert {f"{extra}.{name}" for name in calls(module)} - TIMED == set()


def test_every_command_has_a_case():
    commands = {flag.split()[0] for flag in interface.commands() if not flag.startswith(("-", "#"))}
    assert {f"command.{name}" for name in commands} == {n for n in TIMED if "command." in n}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    inputs = breadth.Inputs(tmp_path_factory.mktemp("breadth"), large=False)
    yield inputs
    inputs.close()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_runs(case, small):
    assert case.timer(small)(1) >= 0
