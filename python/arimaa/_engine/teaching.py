"""An Engine in the place of `evaluate`, as the teacher of self-play and reanalysis."""

from __future__ import annotations

import math
from dataclasses import replace

from arimaa._engine.engine import DEFAULT_BATCH_SIZE, Engine, searcher_of
from arimaa._engine.turn_search import TurnSearcher
from arimaa._evaluators.evaluators import AnyEvaluator, check_evaluator
from arimaa._mcts.options import MAX_SIMULATIONS, GraphSearch, Options
from arimaa._players.asking import is_player, users_method

# The options that an Engine has too, with its defaults.
_ENGINE_DEFAULTS = Options(batch_size=DEFAULT_BATCH_SIZE)
_SHARED = "batch_size", "pad", "dtype", "channels_last"


def _has_only_nodes(searcher: TurnSearcher) -> bool:
    return searcher.seconds == math.inf and searcher.level is None


def teaches_by_moves(teacher: object) -> bool:
    """Whether it is a player that has only its moves to teach, and no search's targets."""
    if isinstance(teacher, Engine):
        return not _has_only_nodes(searcher_of(teacher)) or users_method(teacher) is not None
    return is_player(teacher) and not callable(teacher)


def unpack_teacher(
    teacher: AnyEvaluator | Engine, options: Options, defaults: Options
) -> tuple[AnyEvaluator, Options]:
    """The evaluator and the search that a call's `evaluate` and `options` stand for.

    An Engine's setting replaces the call's default, and any other value that differs is an error.
    """
    if not isinstance(teacher, Engine):
        check_evaluator(teacher)
        return teacher, options
    searcher = searcher_of(teacher)
    if not _has_only_nodes(searcher) or searcher.nodes > MAX_SIMULATIONS:
        raise ValueError(
            f"an Engine that teaches needs a limit of at most {MAX_SIMULATIONS:,} nodes and none "
            f"of time or level, such as Engine(nodes=48), not {teacher!r}"
        )
    for name in ("simulations", "algorithm"):
        if getattr(options, name) != getattr(defaults, name):
            raise ValueError(f"{name} is for the tree search; an Engine has its nodes and params")
    for name in _SHARED:
        own, given = getattr(searcher.options, name), getattr(options, name)
        if own != getattr(_ENGINE_DEFAULTS, name):
            if given not in (own, getattr(defaults, name)):
                raise ValueError(f"{name} is {given} here, but {own} in the Engine")
            options = replace(options, **{name: own})
    return searcher.evaluate, replace(options, teacher=GraphSearch(searcher.nodes, searcher.params))
