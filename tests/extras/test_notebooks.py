"""The tour runs, and the widgets and displays work in JupyterLab.

SCREENSHOTS names a folder for pictures of them, in both themes and on a narrow page.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import nbclient
import nbformat
import pytest
from browsers import launch
from helpers import ROOT, position
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

import arimaa
from arimaa.notebook import PlayWidget, PuzzleWidget, ReplayWidget

TOUR = ROOT / "examples" / "tour.ipynb"
HOSTILE = "<img src=x onerror=alert(1)> $x^2$"
WIDGETS = [
    "import arimaa\nfrom helpers import played, position\nfrom arimaa.notebook import *\n"
    "PlayWidget(arimaa.GreedyPlayer(), seed=0)",
    "class Shuffler(arimaa.RandomPlayer):\n"
    "    def choose(self, boards, seed):\n"
    "        return [272 if board.steps_so_far else 7 for board in boards]\n"
    "PlayWidget(Shuffler(), position('Ed4 cd5 Ra6'))",
    f"game = arimaa.Game.from_board(arimaa.Board.standard(), {{'White': {HOSTILE!r}}})\n"
    "game = arimaa.Game.parse(f'{game}2g Ee2n Ee3n Cc2n 2s ed7s 3g Ee4n')\n"
    "ReplayWidget(game)",
    "game",
    "PlayWidget(color='silver')",
    "PlayWidget(Shuffler(), position('Ed4 cd5 Ra6 Cg4 hg5 Db2'))",
    "class Flaky(Shuffler):\n"
    "    calls = 0\n"
    "    def choose(self, boards, seed):\n"
    "        self.calls += 1\n"
    "        return super().choose(boards, seed) if self.calls > 1 else 1 / 0\n"
    "PlayWidget(Flaky(), position('Ed4 cc4'))",
    "there = ['Ed4n', 'ed7w', 'Ed5s', 'ec7e']\n"
    "PlayWidget(Shuffler(), played(position('Ed4 ed7'), *there, *there[:2], 'Ed5e', 'ec7e'))",
    "lesson = arimaa.Game.parse(f'Gold: Ann\\nSilver: Bo\\nSilverRating: 1500\\n'\n"
    "    f'result: b\\ntermination: t\\n{arimaa.Game.from_board(arimaa.Board.standard())}'\n"
    f"    '2g Ee2n ?? {{{HOSTILE} [%value -0.6]}} (2g Md2n {{better}} 2s ed7s) '\n"
    "    '2s me7s {[%value 0.2]} 3g Ee3n {[%value -0.9]}')\n"
    "ReplayWidget(lesson)",
    "rows = next(arimaa.self_play(games=4, simulations=2).batches(512)).observation.mean(0)\n"
    "display(arimaa.planes_svg(rows, 0), lesson.board().svg(heatmap=rows[5]), lesson)\n"
    "players = {'a': arimaa.RandomPlayer(), 'greedy': arimaa.GreedyPlayer()}\n"
    "arimaa.tournament(players | {'search': arimaa.SearchPlayer()}, 2, progress=False)",
    "ReplayWidget(arimaa.Game.from_board(played(position('Ed4 ra3 eg7'), 'Ed4e', 'ra3s ra2s')),\n"
    "    engine=arimaa.Engine(nodes=2000))",
    f"puzzles = [arimaa.Puzzle(position('Ed3 ra3 Cf7'), 'defence', {HOSTILE!r}),\n"
    "    arimaa.Puzzle(position('ed6 Cc4 Dg4', 's'), 'capture')]\n"
    "PuzzleWidget(puzzles)",
    "engine = arimaa.Engine(nodes=6000)\n"
    f"names = {HOSTILE!r}, 'Engine(nodes=6000, params=cpuct=0.4)'\n"
    "display(engine.analyse(lesson.board(), lines=3))\n"
    "display(arimaa.play_match(*players.values(), 8, names=names, sprt=(0, 9), progress=False))\n"
    "display(arimaa.self_play(games=20, simulations=2, progress=False))\n"
    "display(puzzles[0], arimaa.solve(engine, puzzles, progress=False))\n"
    "from helpers import SMALL_RUN\n"
    "arimaa.train('run', games=40, config=SMALL_RUN, progress=False)",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(folder):
    """Opens a notebook of `folder` in a JupyterLab that talks only on loopback."""
    home = {name: str(folder / ".home") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = [
        *(
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--expose-app-in-browser",
        ),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = (
        os.environ | home | {"PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), *sys.path])}
    )
    line = [sys.executable, "-m", "jupyterlab", *options]
    server = subprocess.Popen(line, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    try:
        while not (found := list(folder.glob(".home/jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.1)
        about = json.loads(found[0].with_name(f"jpserver-{server.pid}.json").read_text())
        with sync_playwright() as playwright:
            browser = launch(playwright)

            def open_notebook(name, height):
                page = browser.new_page(viewport={"width": 1200, "height": height})
                page.goto(
                    f"{about['url']}lab/workspaces/{name}/tree/{name}.ipynb?token={about['token']}"
                )
                page.locator(".jp-Notebook .jp-Cell").first.wait_for(timeout=90_000)
                return page

            expect.set_options(timeout=30_000)
            yield open_notebook
            browser.close()
    finally:
        server.terminate()
        server.wait(30)


def resize(page, width):
    """Gives the notebook's outputs about so many pixels."""
    page.set_viewport_size(page.viewport_size | {"width": width + 116})
    page.evaluate("jupyterapp.shell.collapseLeft()")


def photograph(page, name):
    if out := os.environ.get("SCREENSHOTS"):
        for theme in ("Dark", "Light"):
            change = "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})"
            page.evaluate(change, f"JupyterLab {theme}")
            page.wait_for_timeout(2500)
            for number, output in enumerate(
                page.locator(".jp-Cell-outputArea:has(img, table, svg)").all()
            ):
                output.screenshot(path=f"{out}/{name}-{theme}-{number:02}.png")


def test_the_tour_runs_and_shows_without_a_kernel(folder, lab):
    notebook = nbformat.read(TOUR, 4)
    nbclient.NotebookClient(
        notebook, timeout=120, resources={"metadata": {"path": folder}}
    ).execute()
    for rule in (
        "frozen by the horse on g4",
        "cannot step backward",
        "unchanged",
        "third repetition",
    ):
        assert rule in nbformat.writes(notebook)
    notebook.metadata.kernelspec.name = "none"
    nbformat.write(notebook, folder / "tour.ipynb")
    page = lab("tour", 12_000)
    expect(page.get_by_role("button", name="No Kernel").last).to_be_visible()
    expect(page.locator(".jp-OutputArea-output img[src^='data:image/svg']")).to_have_count(13)
    for words in ("legal moves, among them", "Dataset of 50 games", "95% interval", "Game of"):
        expect(page.get_by_text(words)).to_be_visible()
    photograph(page, "tour")
    page.close()


@pytest.fixture(scope="module")
def page(folder, lab):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, WIDGETS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "widgets.ipynb")
    page = lab("widgets", 15_000)
    page.wait_for_function(
        "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
        timeout=90_000,
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".arimaa")).to_have_count(10, timeout=90_000)
    return page


class Widget:
    def __init__(self, page, number):
        self.page, self.root = page, page.locator(".arimaa").nth(number)

    def square(self, name):
        return self.root.locator(f"[data-square={name}]")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def says(self, words):
        expect(self.root.locator(".arimaa-caption")).to_contain_text(words)

    def click(self, *squares):
        for name in squares:
            self.square(name).click()

    def drag(self, origin, target):
        self.square(origin).drag_to(self.square(target))

    def has(self, piece, x, y):
        expect(self.root.locator(f"svg > use[href$='{piece}'][x='{x}'][y='{y}']")).to_have_count(1)


def test_a_setup_and_the_opponents_reply(page):
    play = Widget(page, 0)
    play.says("Swap your pieces")
    play.drag("c2", "c3")
    play.says("can only swap")
    play.drag("h2", "h1")
    play.has("gold-dog", 796, 820)
    play.has("gold-cat", 296, 720)
    play.button("Undo").click()
    play.has("gold-dog", 796, 720)
    play.click("e2", "a1")
    play.has("gold-elephant", 96, 820)
    play.button("Finish set-up").click()
    play.says("Your move.")
    expect(play.root.locator("svg > use[href*=silver]")).to_have_count(16)
    expect(play.button("End turn")).to_be_disabled()
    play.square("d2").drag_to(play.square("d3"))
    play.says("So far: Md2n.")
    play.button("End turn").click()
    play.says("Your move, after ")
    play.click("d1")
    expect(play.square("d2")).to_have_attribute("data-target", "step")


def test_a_push_an_undo_a_pull_and_a_win(page):
    play = Widget(page, 1)
    expect(play.square("d5")).to_have_attribute("data-mover", "push")
    play.click("d5")
    expect(play.root.locator("[data-target=push]")).to_have_count(3)
    photograph(page, "widgets")
    play.click("e5")
    play.says("Finish the push")
    expect(play.button("End turn")).to_be_disabled()
    play.click("d5")
    play.says("So far: cd5e Ed4n.")
    play.button("Undo").click()
    play.says("Finish the push")
    play.button("Undo").click()
    play.says("Your move.")
    play.square("d4").drag_to(play.square("e4"))
    expect(play.square("d5")).to_have_attribute("data-mover", "pull")
    play.click("d5", "d4")
    play.says("So far: Ed4e cd5s.")
    play.button("End turn").click()
    play.says("Your move, after rh8s.")
    play.click("a6", "a7")
    play.says("Ra6n")
    play.click("a8")
    play.says("Ra7n. Ending the turn now wins by goal.")
    play.button("End turn").click()
    play.says("You win by goal.")
    play.button("New game").click()
    play.has("gold-rabbit", 96, 320)
    play.button("Undo").click()
    play.says("You win by goal.")


def test_silver_sits_at_the_bottom(page):
    play = Widget(page, 3)
    play.click("d7", "h8")
    play.has("silver-elephant", 96, 820)
    play.root.get_by_label("Level").select_option("1")
    play.button("Finish set-up").click()
    play.says("Your move, after")
    expect(play.root.get_by_label("Level")).to_have_value("1")
    play.button("Hint").click()
    play.says("Hint: ")
    expect(play.root.locator(".arimaa-picture path[fill='#7c3aed']").first).to_be_attached()


def test_refusals_get_their_reasons(page):
    play = Widget(page, 4)
    play.drag("a6", "a5")
    play.says("the rabbit on a6 cannot step backward")
    play.click("g4")
    play.says("the cat on g4 is frozen by the horse on g5")
    play.drag("d4", "d5")
    play.says("d5 is occupied. To push the cat, move it first")
    play.drag("b2", "b4")
    play.says("a step goes one square")
    for origin, target, so_far in [("b2", "b3", "Db2n."), ("b3", "b2", "Db3s.")]:
        play.click(origin, target)
        play.says(so_far)
    play.button("End turn").click()
    play.says("would leave the board unchanged")
    play.drag("b2", "a2")
    play.says("Db2w.")
    play.click("d5")
    play.says("a push of the cat on d5 cannot begin on the fourth step")

    play = Widget(page, 6)
    play.drag("e5", "d5")
    play.says("So far")
    play.button("End turn").click()
    play.says("third repetition")


def test_the_keyboard_a_retry_and_a_capture_on_the_fourth_step(page):
    play = Widget(page, 5)
    play.root.locator(".arimaa-grid").focus()
    for keys, so_far in [("Up Up Left Enter Right Enter", "Ed4e."), ("Left Enter", "Ee4w.")]:
        for key in keys.split():
            page.keyboard.press(key if key == "Enter" else f"Arrow{key}")
        play.says(so_far)
    play.drag("c4", "c3")
    play.says("Finish the push")
    play.click("c4")
    play.says("The opponent failed: ZeroDivisionError")
    play.button("Retry").click()
    play.says("You captured the cat on c3. Your move, after rh8s.")
    expect(play.button("Retry")).to_be_hidden()
    expect(play.root.locator(".arimaa-picture path[stroke='#dc2626']")).to_have_count(1)
    expect(play.root.locator(".arimaa-captured title")).to_have_text("Captured: silver cat")


def test_an_annotated_replay(page):
    replay = Widget(page, 7)
    expect(replay.root.locator(".arimaa-title")).to_have_text("Gold: Ann \u2014 Silver: Bo (1500)")
    expect(replay.root.locator(".arimaa-moves .arimaa-comment")).to_have_text([HOSTILE, "better"])
    replay.button("2g Md2n").click()
    replay.says("2g Md2nbetter")
    page.keyboard.press("ArrowRight")
    expect(replay.button("2s ed7s")).to_have_attribute("aria-current", "true")
    replay.root.locator(".arimaa-graph").click(position={"x": 297, "y": 40})
    replay.says("3g Ee3n (-0.90 for gold) \u2014 silver wins (time)")
    expect(replay.root.locator(".arimaa-picture title")).to_have_text("Arimaa: silver wins on time")
    replay.button("2g Ee2n ??").click()
    replay.says(HOSTILE)
    expect(replay.root.locator("img")).to_have_count(0)


def test_scrubbing_a_replay(page):
    replay = Widget(page, 2)
    expect(replay.root.locator(".arimaa-title")).to_have_text(f"Gold: {HOSTILE} \u2014 Silver: ?")
    expect(page.locator(".jp-RenderedHTML td").first).to_have_text(HOSTILE)
    replay.says("Start")
    slider = replay.root.locator("input[type=range]")
    slider.fill("3")
    replay.says("2g Ee2n Ee3n Cc2n Cc3x")
    replay.root.locator(".arimaa-picture").click()
    page.keyboard.press("ArrowRight")
    replay.says("2s ed7s")
    replay.root.get_by_label("By step").check()
    expect(slider).to_have_attribute("max", "7")
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
    replay.says("2g Ee2n \u2026")
    replay.has("gold-elephant", 496, 620)
    page.keyboard.press("End")
    replay.says("3g Ee4n")
    photograph(page, "later")


def test_trying_a_move_in_a_replay(page):
    replay = Widget(page, 8)
    expect(replay.root.locator(".arimaa-grid")).to_be_hidden()
    replay.button("Try a move").click()
    replay.says("Try a move for gold.")
    replay.drag("d4", "d5")
    replay.says("So far: Ed4n.")
    replay.button("End turn").click()
    replay.says("Ed4n: silver wins in 1. The engine's choice is Ed4")
    replay.says("It answers ra3s ra2s.")
    photograph(page, "trial")
    replay.button("Undo").click()
    replay.says("So far: Ed4n.")
    replay.button("End turn").click()
    replay.button("Go on").click()
    replay.says("Silver wins (goal).")
    replay.button("Back to the game").click()
    replay.says("Start")
    replay.button("2s ra3s ra2s").click()
    expect(replay.button("Try a move")).to_be_disabled()


def test_puzzles(page):
    puzzle = Widget(page, 9)
    title = puzzle.root.locator(".arimaa-title")
    expect(title).to_have_text("1 of 2. Gold to move: stop the threat to win.")
    puzzle.says(f"From {HOSTILE}.")
    puzzle.drag("d3", "e3")
    puzzle.button("End turn").click()
    puzzle.says("No. Silver wins with ra3s ra2s.")
    puzzle.button("Reset").click()
    for origin, target, so_far in [
        ("d3", "d2", "Ed3s."),
        ("d2", "c2", "Ed2w."),
        ("c2", "b2", "Ec2w."),
    ]:
        puzzle.drag(origin, target)
        puzzle.says(so_far)
    puzzle.button("End turn").click()
    puzzle.says("Right: Ed3s Ed2w Ec2w.")
    puzzle.button("Next").click()
    expect(title).to_contain_text("2 of 2. Silver to move: capture a piece")
    expect(title).to_contain_text("(0 of 1 solved)")
    puzzle.button("Solution").click()
    puzzle.says("The only solution: ed6s")


def is_a_save(response):
    return response.request.method == "PUT" and "/contents/" in response.url


@pytest.mark.parametrize("part", [".arimaa-grid", ".arimaa-replay", ".arimaa-replay button"])
def test_ctrl_s_saves_while_plain_keys_stay_with_the_widget(page, folder, part):
    page.evaluate("mark => jupyterapp.shell.currentWidget.model.setMetadata('mark', mark)", part)
    page.locator(part).first.focus()
    for key in "dd":  # would delete the cell
        page.keyboard.press(key)
    # JupyterLab ignores the key while it is still busy with the save before.
    for _ in range(10):
        with suppress(PlaywrightTimeout), page.expect_response(is_a_save, timeout=3000):
            page.keyboard.press("Control+s")
        if (saved := nbformat.read(folder / "widgets.ipynb", 4)).metadata.get("mark") == part:
            break
    assert (saved.metadata.mark, len(saved.cells)) == (part, len(WIDGETS))


def test_nothing_is_cut_off_on_a_narrow_page(page):
    expect(page.get_by_text("Trained Network")).to_be_visible()
    expect(page.get_by_text("Values are for silver")).to_be_visible()
    resize(page, 400)
    page.wait_for_timeout(1000)
    photograph(page, "narrow")
    widths = "all => all.map(each => each.scrollWidth - each.clientWidth)"
    overflows = page.locator(".jp-OutputArea-output").evaluate_all(widths)
    resize(page, 1084)
    assert max(overflows) <= 1


def test_after_a_restart_the_widgets_say_so(page):
    expect(page.locator(".arimaa-silent")).to_have_count(0)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    expect(page.locator(".arimaa-warning").filter(has_text="run this cell again")).to_have_count(10)


def test_arguments_and_the_still_picture():
    game = arimaa.Game.from_board(arimaa.Board.standard())
    still = ReplayWidget(game)._repr_mimebundle_()[0]["image/svg+xml"]
    assert still == game.board().svg(size=440)
    assert [PlayWidget(color="Silver", flipped=f)._view["flipped"] for f in (None, False)] == [1, 0]
    assert PlayWidget(level=3).game.tags["Black"] == "Engine(level=3)"
    for options, reason in [
        ({"color": "white"}, '"gold" or "silver"'),
        ({"level": 11}, "at most 10"),
        ({"level": 1, "opponent": arimaa.GreedyPlayer()}, "one or the other"),
    ]:
        with pytest.raises(ValueError, match=reason):
            PlayWidget(**options)
    with pytest.raises(ValueError, match="no puzzles"):
        PuzzleWidget([])


def test_a_game_names_the_levels_that_played():
    play = PlayWidget(board=arimaa.Board.standard(), level=1, seed=0)
    for messages, levels in [
        ([{"do": "move", "from": "e2", "to": "e3"}, {"do": "end"}], [1]),
        ([{"do": "level", "level": 2}], [1]),
        ([{"do": "move", "from": "d2", "to": "d3"}, {"do": "end"}], [1, 2]),
        ([{"do": "undo"}], [1]),
        ([{"do": "new"}], [2]),
        ([{"do": "undo"}], [1]),
    ]:
        for message in messages:
            play._receive(message)
        assert play.game.tags["Black"] == " and ".join(f"Engine(level={n})" for n in levels)


def test_a_solution_is_shown_where_all_would_take_too_long(monkeypatch):
    monkeypatch.setattr("arimaa._puzzles.puzzle.MAX_BOARDS", 1)
    widget = PuzzleWidget(puzzle := arimaa.Puzzle(position("Rb3"), "win in two"))
    widget._receive({"do": "solution"})
    caption, move = widget._verdict()
    assert (caption, puzzle.accepts(move)) == (f"A solution: {move}.", True)
