"""The widgets and displays work in JupyterLab."""

from contextlib import suppress

import nbformat
import pytest
from lab import photograph, serving
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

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
    "import os, time\n"
    "class Slow(Shuffler):\n"
    "    def choose(self, boards, seed):\n"
    "        while not os.path.exists('gate'):\n"
    "            time.sleep(0.02)\n"
    "        return super().choose(boards, seed)\n"
    "PlayWidget(Slow(), position('Ed4 Db2 Cg4 hg5'))",
    "hinted = PlayWidget(Shuffler(), position('Ra5 Ed2'))\n"
    "hinted._session.hint = lambda: arimaa.Move.parse('Ra5n Ed2n Ra6n')\n"
    "hinted",
    "ReplayWidget(arimaa.Game.parse(f'{arimaa.Game.from_board(arimaa.Board.standard())}'\n"
    "    '2g Cc2n ?? {A cat. [%auto mark=??]} (2g Md2n 2s ed7s) 2s me7s'),\n"
    "    engine=arimaa.Engine(nodes=50))",
    "bare = arimaa.Board.parse(played(arimaa.Board.standard(), 'Cc2n').short())\n"
    "PuzzleWidget([arimaa.Puzzle(position('Ra3'), 'win in two'), arimaa.Puzzle(bare, 'goal')])",
    "from arimaa._train import reports as curve\nfrom IPython.display import HTML\n"
    "HTML(curve.as_html('a network', [curve.Point(1, .1, 90, 900, 3, .9, 50, -310, 10, .1, None),\n"
    "    curve.Point(2, .2, 180, 1800, 2.5, .8, 44, -35, 10, .7, .6)]))",
]
COUNT = 14


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


def resize(page, width):
    """Gives the notebook's outputs about so many pixels."""
    page.set_viewport_size(page.viewport_size | {"width": width + 116})
    page.evaluate("jupyterapp.shell.collapseLeft()")


@pytest.fixture(scope="module")
def page(folder):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, WIDGETS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "widgets.ipynb")
    with serving(folder) as open_notebook:
        page = open_notebook("widgets", 19_000)
        page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
            timeout=90_000,
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.get_by_text("Trained a network")).to_be_visible(timeout=180_000)
        expect(page.locator(".arimaa")).to_have_count(COUNT, timeout=90_000)
        yield page


class Widget:
    def __init__(self, page, number):
        self.page, self.root = page, page.locator(".arimaa").nth(number)

    def wait(self):
        """Waits for the kernel's answer, since a widget drops input if that is very late."""
        expect(self.root).to_have_attribute("aria-busy", "false")

    def square(self, name):
        self.wait()
        return self.root.locator(f"[data-square={name}]")

    def button(self, name):
        self.wait()
        return self.root.get_by_role("button", name=name, exact=True)

    def press(self, keys):
        for key in keys.split():
            self.wait()
            self.page.keyboard.press(key if key in ("Enter", "End", "Tab") else f"Arrow{key}")

    def has_focus(self):
        self.wait()
        expect(
            self.root.locator("xpath=descendant-or-self::*").and_(self.page.locator(":focus"))
        ).to_be_enabled()

    def has_arrows(self, count):
        """So many arrows of a suggested move."""
        expect(self.root.locator(".arimaa-picture path[fill='#7c3aed']")).to_have_count(count)

    def says(self, words):
        expect(self.root.locator(".arimaa-caption")).to_contain_text(words)

    def click(self, *squares):
        for name in squares:
            self.square(name).click()

    def drag(self, *steps):
        """Drags a piece for each step, such as "d2d3"."""
        for step in steps:
            self.square(step[:2]).drag_to(self.square(step[2:]))

    def has(self, piece, x, y):
        expect(self.root.locator(f"svg > use[href$='{piece}'][x='{x}'][y='{y}']")).to_have_count(1)


def test_a_setup_and_the_opponents_reply(page):
    play = Widget(page, 0)
    play.says("Swap your pieces")
    play.drag("c2c3")
    play.says("can only swap")
    play.drag("h2h1")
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
    play.drag("d2d3")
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
    photograph(page, "push", play)
    play.click("e5")
    play.says("Finish the push")
    expect(play.button("End turn")).to_be_disabled()
    play.click("d5")
    play.says("So far: cd5e Ed4n.")
    play.button("Undo").click()
    play.says("Finish the push")
    play.button("Undo").click()
    play.says("Your move.")
    play.drag("d4e4")
    expect(play.square("d5")).to_have_attribute("data-mover", "pull")
    play.click("d5", "d4")
    play.says("So far: Ed4e cd5s.")
    play.button("End turn").dblclick()
    play.says("Your move, after rh8s.")
    play.wait()
    expect(play.root.locator(".arimaa-notice")).to_have_count(0)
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
    about = play.root.locator(".arimaa-aside")
    expect(about).to_contain_text("Level 3 of 10 overlooks about 40% of the pieces")
    for level, words in [("10", "10 of 10 sees every piece"), ("1", "70% of the pieces")]:
        play.root.get_by_label("Level").select_option(level)
        expect(about).to_contain_text(words)
    play.button("Finish set-up").click()
    play.says("Your move, after")
    expect(play.root.get_by_label("Level")).to_have_value("1")
    play.button("Hint").click()
    play.says("Hint: ")
    expect(play.root.locator(".arimaa-picture path[fill='#7c3aed']").first).to_be_attached()


def test_refusals_get_their_reasons(page):
    play = Widget(page, 4)
    play.drag("a6a5")
    play.says("the rabbit on a6 cannot step backward")
    play.click("g4")
    play.says("the cat on g4 is frozen by the horse on g5")
    play.drag("d4d5")
    play.says("d5 is occupied. To push the cat, move it first")
    play.drag("b2b4")
    play.says("a step goes one square")
    for origin, target, so_far in [("b2", "b3", "Db2n."), ("b3", "b2", "Db3s.")]:
        play.click(origin, target)
        play.says(so_far)
    play.button("End turn").click()
    play.says("would leave the board unchanged")
    play.drag("b2a2")
    play.says("Db2w.")
    play.click("d5")
    play.says("a push of the cat on d5 cannot begin on the fourth step")

    play = Widget(page, 6)
    play.drag("e5d5")
    play.says("So far")
    play.button("End turn").click()
    play.says("third repetition")


def test_the_keyboard_a_retry_and_a_capture_on_the_fourth_step(page):
    play = Widget(page, 5)
    play.root.locator(".arimaa-grid").focus()
    for keys, so_far in [("Up Up Left Enter Right Enter", "Ed4e."), ("Left Enter", "Ee4w.")]:
        play.press(keys)
        play.says(so_far)
    play.drag("c4c3")
    play.says("Finish the push")
    play.click("c4")
    play.says("The opponent failed: ZeroDivisionError")
    play.button("Retry").click()
    play.says("You captured the cat on c3. Your move, after rh8s.")
    expect(play.button("Retry")).to_be_hidden()
    expect(play.root.locator(".arimaa-picture path[stroke='#dc2626']")).to_have_count(1)
    expect(play.root.locator(".arimaa-captured title")).to_contain_text("silver cat, silver cat")


def test_an_annotated_replay(page):
    replay = Widget(page, 7)
    expect(replay.root.locator(".arimaa-title")).to_have_text("Gold: Ann \u2014 Silver: Bo (1500)")
    expect(replay.root.locator(".arimaa-moves .arimaa-comment")).to_have_text([HOSTILE, "better"])
    replay.button("2g Md2n").click()
    replay.says("2g Md2nbetter")
    replay.press("Right")
    expect(replay.button("2s ed7s")).to_have_attribute("aria-current", "true")
    graph = replay.root.locator(".arimaa-graph")
    graph.click(position={"x": graph.bounding_box()["width"] - 3, "y": 40})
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
    replay.press("Left Left Left")
    replay.says("2g Ee2n \u2026")
    replay.has("gold-elephant", 496, 620)
    page.keyboard.press("End")
    replay.says("3g Ee4n")


def test_trying_a_move_in_a_replay(page):
    replay = Widget(page, 8)
    expect(replay.root.locator(".arimaa-grid")).to_be_hidden()
    replay.button("Try a move").click()
    replay.says("Try a move for gold.")
    replay.drag("d4d5")
    replay.says("So far: Ed4n.")
    replay.button("End turn").click()
    replay.has_arrows(2)
    replay.says(
        "After your move: silver wins in 1. Silver answers it with ra3s ra2s. "
        "In its place the engine would play Ed4"
    )
    photograph(page, "trial", replay)
    replay.button("Undo").click()
    replay.says("So far: Ed4n.")
    replay.button("End turn").click()
    replay.button("Go on").click()
    replay.says("silver wins (goal)")
    expect(replay.button("Try a move")).to_be_disabled()
    expect(replay.button("2g Ed4n")).to_have_count(1)
    replay.press("Up Left")
    replay.says("Start")


def test_a_try_at_a_mistake_takes_its_place_and_stays_in_the_list(page):
    replay = Widget(page, 12)
    replay.button("2g Cc2n Cc3x ??").click()
    replay.button("Try a reply").click()
    replay.says("Try a move for silver.")
    replay.button("Back to the game").click()
    replay.has_focus()
    replay.says("A cat.")
    expect(replay.root).not_to_contain_text("[%")
    replay.button("Try a move").click()
    replay.says("Find a better move for gold than 2g Cc2n Cc3x.")
    replay.press("Enter Up Enter")
    replay.says("So far: Ee2n.")
    # An arrow key on a button goes back to the board, and loses no step.
    replay.button("Flip").focus()
    replay.press("Left Right Enter Up Enter")
    replay.says("So far: Ee2n Ee3n.")
    photograph(page, "entering", replay)
    replay.press("Left Enter Left Enter")
    replay.says("Variation from 2g2g Ee2n Ee3n Ee4w Ed4wAfter your move")
    replay.has_focus()

    replay.button("Go on").click()
    replay.says("Try a move for gold.")
    replay.drag("h2h3")
    replay.button("End turn").click()
    expect(replay.root.locator(".arimaa-followed")).to_have_count(4)
    photograph(page, "tried", replay)
    for keys, words in [
        ("Left Left", "2g Ee2n Ee3n Ee4w Ed4wAfter your move"),
        ("Left Right", "2g Cc2n Cc3x ??"),
        ("Down", "Variation from 2g2g Md2n"),
        ("Down Right Right", "Variation from 2g3g"),
        ("Up End", "2s me7s"),
    ]:
        replay.press(keys)
        replay.says(words)
    expect(replay.root.locator(".arimaa-tag")).to_have_count(0)


def test_quick_keys_act_one_after_another(page):
    replay = Widget(page, 12)
    replay.wait()
    at_once = """(root, keys) =>
        keys.forEach((key) => root.dispatchEvent(new KeyboardEvent("keydown", { key })))"""
    replay.root.evaluate(at_once, ["Home", "ArrowDown", "ArrowRight"])
    replay.says("Variation from 2g2s ed7s")


def test_input_while_the_opponent_thinks_is_dropped(page, folder):
    play = Widget(page, 10)
    squares = [play.square(name).bounding_box() for name in ("b2", "b3")]
    play.drag("d4d5")
    try:
        play.button("End turn").dblclick()
        play.says("The opponent is thinking")
        play.root.get_by_role("button", name="Undo").click()
        play.root.get_by_role("button", name="New game").click()
        for box in squares:
            page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.wait_for_timeout(4500)  # longer than a widget waits for a silent kernel
        expect(play.root.locator(".arimaa-warning")).to_be_empty()
        photograph(page, "thinking", play)
    finally:
        (folder / "gate").touch()
    play.wait()
    expect(play.root.locator(".arimaa-caption")).to_have_text("Your move, after rh8s.")
    play.has("gold-dog", 196, 720)
    # A click that is refused, such as the second of a double click, leaves the reply on show.
    play.click("g4")
    play.says("Your move, after rh8s.Not allowed: the cat on g4 is frozen")


def test_a_hint_lasts_while_it_is_followed_and_the_focus_stays(page):
    play = Widget(page, 11)
    play.button("Hint").click()
    for step, rest in [
        ("", "Ra5n Ed2n Ra6n"),
        ("d2d3", "Ra5n Ra6n"),
        ("a5a6", "Ra6n"),
        ("a6b6", None),
        ("Undo", "Ra6n"),
        ("a6a7", "end the turn"),
    ]:
        play.button(step).click() if step == "Undo" else play.drag(*step.split())
        play.wait()
        expect(play.root.locator(".arimaa-notice")).to_have_text([f"Hint: {rest}."] if rest else [])
        play.has_arrows(rest.count("n") if rest and rest != "end the turn" else 0)
    for button in ("End turn", "Undo", "Undo", "Undo", "Undo"):
        play.button(button).click()
        play.has_focus()
    expect(play.button("Undo")).to_be_disabled()
    expect(play.root.locator(".arimaa-grid")).to_be_focused()


def test_a_win_in_two_is_played_to_its_end(page):
    puzzle = Widget(page, 13)
    title = puzzle.root.locator(".arimaa-title")
    puzzle.drag("a3a4", "a4a5", "a5a6", "a6a7")
    puzzle.says("Right so far: Ra3n Ra4n Ra5n Ra6n. Silver answers ")
    expect(puzzle.root.locator(".arimaa-grid")).to_be_focused()
    expect(title).not_to_contain_text("solved")
    photograph(page, "second-turn", puzzle)
    puzzle.drag("a7a8")
    puzzle.button("End turn").click()
    puzzle.says("Right: Ra7n. You win by goal.")
    puzzle.has_focus()
    expect(title).to_contain_text("(1 of 1 solved)")
    puzzle.button("Next").click()
    expect(puzzle.root.locator(".arimaa-captured title")).to_have_text("Off the board: gold cat")


def test_a_runs_table_tells_what_its_elo_rests_on(page):
    output = page.locator(".jp-RenderedHTML", has_text="Trained a network")
    expect(output.locator("td")).to_contain_text(
        ["won 7 of 10 against Elo 0", "won 6 of 10 against Elo -310", "-35, from the games"]
    )
    expect(output).to_contain_text("against greedy alone would give an Elo of the other sign")


def test_puzzles(page):
    puzzle = Widget(page, 9)
    title = puzzle.root.locator(".arimaa-title")
    expect(title).to_have_text("1 of 2. Gold to move: stop the threat to win.")
    puzzle.says(f"From {HOSTILE}.")
    puzzle.drag("d3e3")
    puzzle.button("End turn").click()
    puzzle.says("No. Silver wins with ra3s ra2s.")
    puzzle.button("Reset").click()
    for step, so_far in [("d3d2", "Ed3s."), ("d2c2", "Ed2w."), ("c2b2", "Ec2w.")]:
        puzzle.drag(step)
        puzzle.says(so_far)
    puzzle.button("End turn").click()
    puzzle.says("Right: Ed3s Ed2w Ec2w.")
    puzzle.button("Next").click()
    expect(title).to_contain_text("2 of 2. Silver to move: capture a piece")
    expect(title).to_contain_text("(0 of 1 solved)")
    puzzle.button("Solution").click()
    puzzle.says("The only solution: ed6s")
    puzzle.has_arrows(4)
    puzzle.drag("d6d5")
    puzzle.says("So far: ed6s.Then: ")
    puzzle.has_arrows(3)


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
    photograph(page, "wide")
    resize(page, 400)
    expect(page.locator(".arimaa-narrow")).to_have_count(4)
    photograph(page, "narrow")
    widths = "all => all.map(each => each.scrollWidth - each.clientWidth)"
    overflows = page.locator(".jp-OutputArea-output").evaluate_all(widths)
    replay = Widget(page, 12).root
    board, moves = (
        replay.locator(f".arimaa-{part}").bounding_box() for part in ("picture", "moves")
    )
    resize(page, 1084)
    assert max(overflows) <= 1
    assert 0 < moves["y"] + moves["height"] - board["y"] < 560


def test_after_a_restart_the_widgets_say_so(page):
    expect(page.locator(".arimaa-silent")).to_have_count(0)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    expect(page.locator(".arimaa-warning").filter(has_text="run this cell again")).to_have_count(
        COUNT
    )
