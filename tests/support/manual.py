"""The pages of the manual, and how the tests make its examples quick."""

import re

from helpers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
# The examples show useful sizes. These are the largest that the tests run: in a flag (--games 2),
# an argument (games=2) or a player's name (search:2).
LARGEST = {
    "total_timesteps": 1,
    "games": 2,
    "max_turns": 20,
    "minutes": 0.001,
    "nodes": 100,
    "simulations": 2,
    "search": 2,
    "engine": 8,
}
SIZE = re.compile(rf"\b({'|'.join(LARGEST)})([ =:])(\d[\d_]*)(?![.\w])")


def shrunk(code):
    return SIZE.sub(lambda size: f"{size[1]}{size[2]}{min(int(size[3]), LARGEST[size[1]])}", code)
