import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import ROOT, action, played, position, random_board

import arimaa
from arimaa import Board, Game


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def centre(square, flipped=False):
    column, row = "abcdefgh".index(square[0]), 8 - int(square[1])
    column, row = (7 - column, 7 - row) if flipped else (column, row)
    return 96 + 100 * column, 120 + 100 * row


def placed(svg, name):
    uses = (use for use in elements(svg, "use") if use.get("href").endswith(name))
    return {(int(use.get("x")), int(use.get("y"))) for use in uses}


def arrows(svg, color):
    paths = (path for path in elements(svg, "path") if path.get("fill") == color)
    return [tuple(map(int, re.findall(r"-?\d+", path.get("transform")))) for path in paths]


@pytest.mark.parametrize("style", ["animals", "chess"])
def test_pictures_are_small_and_self_contained(style):
    rng = np.random.default_rng(0)
    for seed in range(30):
        overlays = {"policy": rng.random(273), "heatmap": rng.normal(size=(8, 8)) * 10.0**seed}
        svg = random_board(seed, 900).svg(style=style, **overlays)
        assert len(svg.encode()) < 30_000
        assert not re.search(r"<text|font|<image|url\(", svg)
        assert set(re.findall(r'href="#?(.*?)"', svg)) <= set(re.findall(r'id="(.*?)"', svg))
        assert elements(svg, "title")[0].text.startswith("Arimaa: ")


@pytest.mark.parametrize("flipped", [False, True])
def test_pieces_frozen_marks_arrows_and_captures(flipped):
    board = played(position("Ec4 rc5 cd5"), "rc5n Ec4n")
    svg = board.svg(flipped=flipped)
    assert placed(svg, "gold-elephant") == {centre("c5", flipped)}
    assert placed(svg, "silver-cat") == placed(svg, "frozen") == {centre("d5", flipped)}
    assert [angle for _, _, angle in arrows(svg, "#15803d")] == [90 if flipped else -90] * 2
    assert svg.count("#dc2626") == 1
    assert "#dc2626" not in board.svg(last_move=False)
    assert board._repr_svg_() == board.svg()._repr_svg_() == board.svg()


@pytest.mark.parametrize("side", "gs")
def test_overlays_are_in_the_movers_frame(side):
    board = position("Eb3 eg6", side)
    square, step, angle = ("b3", "Eb3n", -90) if side == "g" else ("g6", "eg6s", 90)
    (x, y), policy = centre(square), np.eye(273)[action(board, step)]
    assert arrows(board.svg(policy=policy), "#7c3aed") == [(x, y + 50 * np.sign(angle), angle)]
    heat = [p for p in elements(board.svg(heatmap=board.to_numpy()[5]), "path") if p.get("opacity")]
    assert [path.get("d").partition("h")[0] for path in heat] == [f"M{x - 50} {y - 50}"]
    own_elephant = [
        p.get("d") for p in elements(arimaa.planes_svg(board), "path") if p.get("fill") == "#7c3aed"
    ][5]
    assert own_elephant == f"M{x // 100} {y // 100 - 1}h1v1h-1z"
    assert arimaa.planes_svg(board.to_numpy(bool, True), board.to_move) == arimaa.planes_svg(board)
    result = arimaa.search(board, seed=0)
    assert board.svg(policy=result) == board.svg(policy=result.policy[0])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"policy": np.ones(272)}, "shape"),
        ({"policy": -np.ones(273)}, "not logits"),
        ({"heatmap": np.full((8, 8), np.nan)}, "NaN"),
        ({"style": "staunton"}, "'animals' or 'chess'"),
        ({"size": 0}, "size"),
    ],
)
def test_bad_arguments(options, reason):
    with pytest.raises(ValueError, match=reason):
        Board().svg(**options)


def test_the_readmes_board_is_todays_drawing():
    moves = [
        "Ee2n Ee3n Md2n Hb2n",
        "hg7s hg6s hg5s hg4w",
        "Md3n Md4n Hg2n",
        "ed7s hb7s rg8s",
        "Hb3n Da2n hf4n Ee4e",
    ]
    assert (ROOT / "docs/pictures/board.svg").read_text() == played(Board.standard(), *moves).svg()


def test_steps_are_numbered_and_lie_side_by_side():
    svg = played(position("Ed4 Cb2"), "Ed4n Cb2n Ed5s").svg()
    (x1, y1, _), _, (x3, y3, _) = arrows(svg, "#15803d")
    assert (abs(x1 - x3) >= 30, y1) == (True, y3)
    assert [circle.get("fill") for circle in elements(svg, "circle")].count("#15803d") == 3


def test_heat_has_no_colour_of_a_trap_under_it():
    assert "#b59a7a" in Board().svg()
    assert "#b59a7a" not in Board().svg(heatmap=np.eye(8))


@pytest.mark.parametrize("termination", arimaa.Termination)
@pytest.mark.parametrize("winner", [arimaa.Color.GOLD, None])
def test_a_finished_game_is_headed_by_its_outcome(winner, termination):
    html = Game.from_board(Board.standard(), {}, arimaa.Outcome(winner, termination))._repr_html_()
    svg = base64.b64decode(re.search(r'base64,(.*?)"', html)[1])
    heading = elements(svg, "title")[0].text
    if winner is not None or termination != "unknown":
        assert heading.startswith("Arimaa: game over" if winner is None else "Arimaa: gold wins")
