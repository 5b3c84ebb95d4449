"""Compares the package with what a release promised."""

import json
import pickle
import pickletools

import numpy as np
import pytest
from helpers import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
RELEASES = ["v1", "v2", "v3"]
# What was changed on purpose. The changelog has to name each, with its upgrade step.
CHANGED = {
    "match --pgn": None,
    "SearchResult": None,
    "Dataset.batches": {"mirror": "None"},
    "Dataset.arrays": {"mirror": "None", "td_lambda": "0.8"},
    "ArimaaVectorEnv": {"autoreset_mode": "<AutoresetMode.NEXT_STEP: 'NextStep'>"},
    "Batches": {"mirror": "None", "td_lambda": "0.8"},
    "PlayWidget": {"strength": None},
    "self_play": {"simulations": "12"},
    "export --format": {"default": "None"},
    "self-play --simulations": {"default": "12"},
}
# What a signature now spells in another way, while every call means what it did.
RESPELT = {
    "Engine": {"time": "None"},
    "train": {"minutes": "None"},
    "train --minutes": {"default": "None"},
    "Dataset.reanalyse": {"options": None},
}
# The private paths that pickles may name, which therefore never change.
FIXED = {"arimaa._core", "arimaa._drawing.canvas", "arimaa._driving", "arimaa._duels"}


def promised(release, part):
    """A release's promises, with the changes above: removals, or new defaults."""
    rows = map(json.loads, (FIXTURES / release / "interface.jsonl").read_text().splitlines())
    found = {name: promise for owner, name, promise in rows if owner == part}
    changes = CHANGED | RESPELT
    for name in found.keys() & changes:
        if changes[name] is None:
            del found[name]
        elif "parameters" in found[name]:
            found[name]["parameters"] = [
                [parameter, kind, changes[name].get(parameter, default)]
                for parameter, kind, default in found[name]["parameters"]
                if changes[name].get(parameter, "") is not None
            ]
        else:
            found[name] |= changes[name]
    return found


def unpickled(release, name):
    if name == "extras.pickle" and np.__version__.startswith("1."):
        pytest.skip("its environments hold random generators of NumPy 2, which NumPy 1 cannot read")
    return pickle.loads((FIXTURES / release / name).read_bytes())


def takes(old, new):
    """Whether every call that fitted the old parameters means the same under the new."""

    def in_order(parameters):
        return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]

    now = {name: (kind, default) for name, kind, default in new}
    kept = all(
        name in now
        and now[name][0] in (kind, "POSITIONAL_OR_KEYWORD")
        and default in (None, now[name][1])
        for name, kind, default in old
    )
    added = [p for p in new if p[0] not in [name for name, _, _ in old]]
    optional = all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    return kept and optional and in_order(new)[: len(in_order(old))] == in_order(old)


def broken(old, new):
    """The names whose promise is not kept."""

    def keeps(key, before, now):
        if key == "parameters":
            return before is None or (now is not None and takes(before, now))
        return set(before) <= set(now) if key == "choices" else before == now

    gone = [
        name
        for name, promise in old.items()
        if name not in new or not all(keeps(k, v, new[name].get(k)) for k, v in promise.items())
    ]
    commands = {name.split()[0] for name in old}
    demanded = [n for n in new.keys() - old if n.split()[0] in commands and new[n].get("required")]
    return gone + demanded


def private_paths(value):
    """The private modules that a fresh pickle of the value names, other than the fixed ones."""
    texts = (arg for _, arg, _ in pickletools.genops(pickle.dumps(value)) if isinstance(arg, str))
    return {text for text in texts if text.startswith("arimaa.") and "._" in text} - FIXED
