"""A game's saved page in a browser, and a board's PNG. SCREENSHOTS names a folder for pictures."""

import os
import struct

import pytest
from browsers import launch
from helpers import played
from playwright.sync_api import expect, sync_playwright

import arimaa

HOSTILE = "</script><img src=x onerror=alert(1)><!-- \u00e9\u2028"
MOVES = (
    "2g Ee2n Cc2n ?? {Oops. [%value -0.6]} (2g Md2n {better} 2s ed7s (2s me7s) 3g Md3n) "
    "2s me7s {[%value 0.2]} 3g Ee3n {[%value -0.9]}"
)
GAME = arimaa.Game.parse(f"{arimaa.Game.from_board(arimaa.Board.standard())}{MOVES}")
GAME.tags["White"] = GAME.annotations[3].comment = HOSTILE


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(params=["desktop-light", "desktop-dark", "phone-light", "phone-dark"])
def page(request, browser, tmp_path):
    """The saved page, which must load nothing else and raise no error."""
    (path := tmp_path / "game.html").write_text(GAME.html(), "utf-8")
    device, theme = request.param.split("-")
    phone = {"viewport": {"width": 400, "height": 800}, "is_mobile": True, "has_touch": True}
    page = browser.new_page(offline=True, color_scheme=theme, **phone if device == "phone" else {})
    events = []
    for kind in ("request", "pageerror", "dialog", "console"):
        page.on(kind, lambda event: events.append(getattr(event, "url", event)))
    page.goto(path.as_uri())
    yield page
    if out := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{out}/page-{request.param}.png", full_page=True)
    page.close()
    assert events == [path.as_uri()]


def shows(page, board, **options):
    same = """(svg) => {
        const expected = Object.assign(document.createElement("div"), { innerHTML: svg });
        return document.querySelector(".arimaa-picture").innerHTML === expected.innerHTML;
    }"""
    assert page.evaluate(same, board.svg(size=480, **options))


def test_keys_and_buttons_go_through_the_game_and_its_variations(page):
    def press(name):
        button = page.get_by_role("button", name=name, exact=True)
        button.tap() if page.viewport_size["width"] == 400 else button.click()

    caption = page.locator(".arimaa-caption")
    for ply in range(len(GAME.moves) + 1):
        shows(page, GAME.board(ply))
        page.keyboard.press("ArrowRight")
    expect(caption).to_have_text("3g Ee3n (-0.90 for gold)")
    press("\u2039")
    expect(caption).to_contain_text("onerror=alert(1)")
    assert (page.title().count("</script>"), page.locator("img").count()) == (1, 0)

    page.locator(".arimaa-variation").get_by_role("button", name="2s me7s").click()
    shows(page, played(arimaa.Board.standard(), "Md2n", "me7s"))
    page.keyboard.press("ArrowLeft")
    expect(caption).to_contain_text("2g Md2nbetter")
    page.keyboard.press("ArrowLeft")
    press("Flip")
    shows(page, GAME.board(2), flipped=True)
    press("2g Ee2n Cc2n Cc3x ??")
    expect(page.locator(".arimaa-captured title")).to_have_text("Off the board: gold cat")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_keys_enter_and_leave_variations_and_the_page_shows_it(page):
    caption, frame = page.locator(".arimaa-caption"), page.locator(".arimaa-picture")
    for keys, words in [
        ("Down", "Variation from 2g2g Md2nbetter"),
        ("Down", "Variation from 2s2s me7s"),
        ("Down", "Variation from 2s2s me7s"),
        ("Up", "Variation from 2g2s ed7s"),
        ("Right", "Variation from 2g3g Md3n"),
        ("Up", "2g Ee2n Cc2n Cc3x ?? (-0.60 for gold)Oops."),
        ("Down Left Right", "2g Ee2n Cc2n Cc3x ?? (-0.60 for gold)Oops."),
    ]:
        for key in keys.split():
            page.keyboard.press(f"Arrow{key}")
        expect(caption).to_have_text(words)
        expect(frame).to_have_css("outline-style", "solid" if "Variation" in words else "none")
    page.get_by_title("Enter the next variation").click()
    page.get_by_title("Leave this variation").click()
    expect(page.get_by_title("Leave this variation")).to_be_disabled()
    page.keyboard.press("End")
    expect(caption).to_contain_text("3g Ee3n")


@pytest.fixture(scope="module")
def review(browser, tmp_path_factory):
    """The page of a long game, on a small phone. It has each kind of mark, and commands."""
    board = arimaa.Board.standard()
    for gold, silver in ["ah", "bg", "ed", "de"]:
        played(board, f"{gold}2n", f"{silver}7s", f"{gold}3n", f"{silver}6s")
    game = arimaa.Game.from_board(board)
    game.comment = "A lesson. [%auto text=9.0]"
    for ply, note in enumerate(game.annotations[1:], 1):
        note.comment, note.value = "Look. [%auto value=+0.1] [%emt 0:07]", (ply % 7 - 3) / 4
        note.mark = {4: "?!", 7: "? $15", 10: "??", 12: "!"}.get(ply, "")
    (path := tmp_path_factory.mktemp("review") / "game.html").write_text(game.html(), "utf-8")
    page = browser.new_page(offline=True, viewport={"width": 400, "height": 640})
    page.goto(path.as_uri())
    yield page
    page.close()


def test_the_board_stays_in_view_while_a_narrow_list_is_used(review):
    for move in ("9s me6s", "2g Da2n", "6s ed7s"):
        review.get_by_role("button", name=move).click()
        expect(review.locator(".arimaa-caption")).to_contain_text(move)
        for part in (".arimaa-picture", "[aria-current]"):
            expect(review.locator(part)).to_be_in_viewport(ratio=0.99)


def test_the_graph_has_axes_and_a_symbol_for_each_kind_of_mark(review):
    labels = ["Gold +1", "0", "Silver \u22121", "2g", "4g", "6g", "8g"]
    expect(review.locator(".arimaa-graph text")).to_have_text(labels)
    legend = ["?! inaccuracy", "? mistake", "?? blunder"]
    expect(review.locator(".arimaa-legend > span")).to_have_text(legend)
    symbols = review.locator(".arimaa-graph [data-ply]")
    looks = symbols.evaluate_all(
        "all => all.map(s => [s.getAttribute('d'), getComputedStyle(s).fill])"
    )
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [3, 3]
    symbols.last.click()
    expect(review.locator(".arimaa-caption")).to_contain_text("??")


def test_no_command_reaches_the_reader(review):
    text = review.locator(".arimaa").text_content()
    assert ("A lesson." in text, "Look." in text, "[%" in text) == (True, True, False)


def test_a_game_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("arimaa._games.exports._MAX_POSITIONS", 8)
    with pytest.raises(
        ValueError, match="8 moves at most, and this game with its variations has 9"
    ):
        GAME.html()


def test_a_long_note_is_there_whole():
    game = arimaa.Game.from_board(played(arimaa.Board.standard(), "Ee2n"))
    game.annotations[-1].comment = "word " * 1000 + "and its end"
    assert "and its end" in game.html()


def test_a_png_has_the_size_and_the_options_of_the_svg():
    board = GAME.board()
    png = board.png(size=200)
    assert (png[:4], struct.unpack(">II", png[16:24])) == (b"\x89PNG", (200, 213))
    assert png != board.png(size=200, flipped=True)
    with pytest.raises(ValueError, match="size must be at least 1"):
        board.png(size=0)
