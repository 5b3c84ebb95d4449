"""How a user's own column changes when left and right are swapped."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.types import NUM_ACTIONS, Array

RULES = "actions", "squares", "action", "none"
_ACTIONS = np.array(_core.mirror_actions())
# The mirroring permutation for an axis of actions, of squares and of files, by its length.
_ORDERS = {NUM_ACTIONS: _ACTIONS, 64: np.arange(64) ^ 7, 8: np.arange(8) ^ 7}


def checked_rules(rules: Mapping[str, str]) -> dict[str, str]:
    """A checked copy of the rules that a user gave as `mirror`."""
    if not isinstance(rules, Mapping):
        raise TypeError(f"mirror must map columns' names to rules, not be a {type(rules).__name__}")
    return {name: checks.choice(f"mirror[{name!r}]", rule, *RULES) for name, rule in rules.items()}


def _axes(rule: str, shape: tuple[int, ...]) -> list[int]:
    """The axes of a row's entry that the rule could reorder: of actions, squares or files."""
    if rule == "actions":
        return [axis for axis, size in enumerate(shape) if size == NUM_ACTIONS]
    boards = [axis for axis in range(1, len(shape)) if shape[axis - 1 : axis + 1] == (8, 8)]
    return boards + [axis for axis, size in enumerate(shape) if size == 64]


def refusal(names: list[str]) -> ValueError:
    """The error for reading these columns with mirroring, if no one rule is known for each."""
    wanted = ", ".join(f"{name!r}: RULE" for name in names)
    return ValueError(
        "rows are mirrored, and a column of your own has no rule for that, or not the same in all "
        f"shards. Pass mirror={{{wanted}}}, where RULE is 'none' if swapping left and right does "
        "not change the column, 'action' if it holds action numbers, and 'actions' or 'squares' if "
        "it has an entry for each of those. Or pass mirror=False"
    )


def check_fit(name: str, rule: str, dtype: str, shape: tuple[int, ...]) -> None:
    """Raises ValueError unless the rule says exactly how a column of this type mirrors."""
    refusal = f"the column {name!r} cannot mirror as {checks.choice('mirror', rule, *RULES)!r}"
    if rule == "action" and (np.dtype(dtype).kind not in "iu" or np.dtype(dtype).itemsize < 2):
        raise ValueError(f"{refusal}: it is {dtype}, and actions are integers of 16 bits or more")
    if rule in ("actions", "squares") and len(_axes(rule, shape)) != 1:
        wanted = "one axis of 273" if rule == "actions" else "one pair of axes of 8, or one of 64"
        raise ValueError(f"{refusal}: a row has shape {shape}, and must have exactly {wanted}")


def check_values(name: str, rule: str, values: Array) -> None:
    """Raises ValueError if a column of action numbers holds one that is too large."""
    if rule == "action" and (values >= NUM_ACTIONS).any():
        raise ValueError(f"the column {name!r} holds {values.max()}, which is not an action")


def mirror_rows(rule: str, values: Array, where: Array) -> None:
    """Mirrors, in place, the rows that `where` marks."""
    chosen = values[where]
    if rule == "action":
        values[where] = np.where(chosen < 0, chosen, _ACTIONS.astype(values.dtype)[chosen.clip(0)])
    else:
        (axis,) = _axes(rule, values.shape[1:])
        values[where] = chosen.take(_ORDERS[values.shape[axis + 1]], axis + 1)
