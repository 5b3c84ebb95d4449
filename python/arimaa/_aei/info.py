"""An analysis as the protocol's `info` messages, and back."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from arimaa._core import Board, Move
from arimaa._engine.analysis import Analysis

# score = _SCALE * atanh(value). In the protocol, the first rabbit captured is worth 100, and it
# moves the atanh of the built-in network's value by about 0.29.
_SCALE = 350
# The score of a proven win is this, less the turns that it takes.
_WIN = 30_000
_NODES_AT_DEPTH_0 = 16
_MAX_DEPTH = 50
_SIDE = re.compile(r"(?<!\S)\d*[gswb](?!\S)")
# Sharp reports its search by `log`. Its rabbit is worth 1,000, and a proven result 1,000,000
# less the steps to it, at four to a turn. A PV comes only with `verbose`.
_SHARP_SUMMARY = re.compile(r"Depth (\S+) Eval (-?\d{1,7})\b")
_SHARP_PV = re.compile(r"(?:ID|FS) Depth:.* PV: (.*)")
_SHARP_WIN = 1_000_000
_SHARP_MAX_STEPS = 10_000


def nodes_for(depth: float) -> int:
    """A best-first search has no depth of its own, so `depth` stands for a number of nodes."""
    return _NODES_AT_DEPTH_0 << math.ceil(min(depth, _MAX_DEPTH))


def _depth(analysis: Analysis) -> int:
    """The greatest depth whose nodes were searched. A proof also covers the steps of its line."""
    searched = max((analysis.nodes // _NODES_AT_DEPTH_0).bit_length() - 1, 0)
    return searched if analysis.win_in is None else max(searched, analysis.depth)


def _score(analysis: Analysis) -> int:
    if analysis.win_in is None:
        return round(_SCALE * math.atanh(max(-0.9999, min(analysis.value, 0.9999))))
    return (_WIN if analysis.win_in > 0 else -_WIN) - analysis.win_in


def _pv(analysis: Analysis) -> str:
    later = enumerate(analysis.line[1:], analysis.board.to_move + 1)
    return " ".join([str(analysis.move), *(f"{'gs'[n % 2]} {move}" for n, move in later)])


def messages(analysis: Analysis, *, is_final: bool) -> list[str]:
    """The `info` messages: depth, time, score, nodes, pv, and where they apply proven, multipv."""
    facts = [
        f"depth {_depth(analysis)}{'' if is_final else '+'}",
        f"time {int(analysis.time)}",
        f"score {_score(analysis)}",
        f"nodes {analysis.nodes}",
        f"pv {_pv(analysis)}",
    ]
    if turns := analysis.win_in:
        facts.append(f"proven {'win' if turns > 0 else 'loss'} {abs(turns)}")
    if len(analysis.lines) > 1:
        for rank, line in enumerate(analysis.lines, 1):
            facts.append(f"multipv {rank} score {_score(line)} pv {_pv(line)}")
    return [f"info {fact}" for fact in facts]


def number(text: str) -> float:
    """The number that the text begins with, or NaN. Engines write "12+" for an unfinished depth."""
    found = re.match(r"\s*[-+]?\d{1,18}(\.\d+)?", text)
    return float(found[0]) if found else math.nan


def facts(kind: str, text: str) -> dict[str, str]:
    """What a message says of the search, by the protocol's names for `info`, or as "error"."""
    name, value, *_ = *text.split(None, 1), "", ""
    if kind == "info":
        return {name: value} if name in ("depth", "nodes", "pv", "score", "proven") else {}
    if found := _SHARP_PV.match(text):
        return {"pv": found[1].replace("qpss", "").replace("  ", " g ")}
    if not (found := _SHARP_SUMMARY.match(text)):
        return {"error": value} if name == "Error:" else {}
    score = int(found[2])
    steps = _SHARP_WIN - abs(score)
    proven = f"win {(steps + 11) // 8}" if score > 0 else f"loss {(steps + 7) // 8}"
    is_proven = 0 < steps <= _SHARP_MAX_STEPS
    return {"depth": found[1], "score": str(score / 10), "proven": proven * is_proven}


def analysis(board: Board, best: Move, latest_info: Mapping[str, str], seconds: float) -> Analysis:
    """An Analysis from an engine's latest `info` of each kind. Its pv is read while it is legal."""
    end, played = board.copy(), board.copy()
    line: list[Move] = []
    played.play(best)
    for text in filter(str.strip, _SIDE.split(latest_info.get("pv", ""))):
        try:
            move = end.play(text)
        except ValueError:
            break
        if not line and end != played:
            break
        line.append(move)
    score, nodes, depth = (
        number(latest_info.get(name, "")) for name in ("score", "nodes", "depth")
    )
    turns = math.nan
    if proven := re.match(r"(win|loss)\b(.*)", latest_info.get("proven", "")):
        score, turns = math.inf if proven[1] == "win" else -math.inf, number(proven[2])
    return Analysis(
        board=board.copy(),
        line=(best, *line[1:]),
        value=math.tanh(score / _SCALE),
        win_in=int(math.copysign(turns, score)) if turns > 0 else None,
        nodes=int(nodes) if nodes > 0 else 0,
        depth=int(depth) if depth > 0 else 0,
        time=seconds,
    )
