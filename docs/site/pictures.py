"""Draws the manual's pictures with the package itself. It needs Chromium, Playwright and anywidget.

    python docs/site/pictures.py [RUN]

RUN is the folder of a training run, whose curve is copied. docs/strength.md says which run that is.
"""

import io
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

import arimaa
from arimaa.notebook import PlayWidget, PuzzleWidget

OUT = Path(__file__).parents[1] / "pictures"
FIGHT = "Ed4 dd5 hg4 Ch4 Ra1 rh8 g"
GOAL = "Ed8 Rb7 Rh2 ra8 rb8 rc8 rd7 cg7 rh7 ee5 g"
OPENING = [
    "Ee2n Ee3n Md2n Hb2n",
    "hg7s hg6s hg5s hg4w",
    "Md3n Md4n Hg2n",
    "ed7s hb7s rg8s",
    "Hb3n Da2n hf4n Ee4e",
]


def after(board: arimaa.Board, *moves: str) -> arimaa.Board:
    for move in moves:
        board.play(move)
    return board


def boards() -> dict[str, str]:
    pushing = after(arimaa.Board.standard(), *OPENING[:-1])
    pushing.step(pushing.move_to_actions("hf4n Ee4e")[0])
    lessons = {"push": "dd5e Ed4n", "pull": "Ed4w dd5s", "trap": "dd5w Ed4n dc5n Ed5w"}
    return {
        "board": after(arimaa.Board.standard(), *OPENING).svg(),
        "planes": arimaa.planes_svg(pushing),
        "freeze": arimaa.Board.parse(FIGHT).svg(size=340),
    } | {
        name: after(arimaa.Board.parse(FIGHT), move).svg(size=340) for name, move in lessons.items()
    }


def photograph(element: Locator, name: str) -> None:
    """Saves a screenshot, with a palette that keeps the file small."""
    picture = Image.open(io.BytesIO(element.screenshot())).convert("RGB")
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(OUT / f"{name}.png", optimize=True)


def show(page: Page, widget: Any) -> Locator:
    """Renders a widget as Jupyter would, from its script and its present state."""
    state = {name: getattr(widget, name) for name in ("_esm", "_css", "_view")}
    page.set_content(f"<style>{state['_css']}</style><body style='font: 14px sans-serif'>")
    page.evaluate(f"""async () => {{
        const state = {json.dumps(state)};
        const script = new Blob([state._esm], {{type: "text/javascript"}});
        const widget = (await import(URL.createObjectURL(script))).default;
        const model = {{get: name => state[name], on() {{}}, off() {{}}, send() {{}}}};
        widget.render({{model, el: document.body.appendChild(document.createElement("div"))}});
    }}""")
    return page.locator(".arimaa")


def screenshots(page: Page) -> None:
    page.set_viewport_size({"width": 480, "height": 900})
    play = show(page, PlayWidget(board=after(arimaa.Board.standard(), *OPENING[:-1]), level=1))
    play.locator("[data-square=e4]").click()
    photograph(play, "play-widget")
    puzzle = arimaa.Puzzle(arimaa.Board.parse(GOAL), "goal")
    photograph(show(page, PuzzleWidget(puzzle)), "puzzle-widget")

    players, names = (arimaa.Engine(level=5), arimaa.Engine(level=5)), ("one bot", "another")
    match = arimaa.play_match(*players, games=1, seed=1, start=arimaa.Board(), names=names)
    review = arimaa.Engine(nodes=2000).annotate(match.games[0])
    marks = [note.mark for note in review.annotations]
    worst = next(marks.index(mark) for mark in ("??", "?", "?!") if mark in marks)
    page.set_viewport_size({"width": 900, "height": 900})
    page.set_content(review.html())
    page.get_by_text(str(review.moves[worst])).filter(visible=True).first.click()
    photograph(page.locator(".arimaa"), "review")


if __name__ == "__main__":
    for name, svg in boards().items():
        (OUT / f"{name}.svg").write_text(svg, "utf-8")
    for run in sys.argv[1:]:
        shutil.copyfile(Path(run, "curve.svg"), OUT / "curve.svg")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        screenshots(browser.new_page())
