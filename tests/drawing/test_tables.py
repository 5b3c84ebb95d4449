"""The HTML summaries that notebooks show."""

from html.parser import HTMLParser

from helpers import position

import arimaa
from arimaa import Board, Game


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_displays_are_short_and_keep_text_as_text():
    hostile = '<script>alert("&amp;")</script>'

    match = arimaa.play_match(*[arimaa.RandomPlayer()] * 2, 2, seed=0, names=(hostile, "b"))
    tags = {"<i>": hostile, **{f"tag{n}": "long " * 10_000 for n in range(100)}}
    shown = {
        Game.from_board(match.games[0].board(), tags)._repr_html_(): hostile,
        match._repr_html_(): hostile,
        arimaa.self_play(games=3, simulations=0)._repr_html_(): "3 games",
        arimaa.self_play(games=0)._repr_html_(): "0 games",
        Board().legal_moves()._repr_html_(): "64,864,800 legal moves",
        position("Ra8").legal_moves()._repr_html_(): "0 legal moves",
    }
    for html, expected in shown.items():
        page = Page(html)
        assert expected in page.text
        assert len(page.text) < 1500
        assert not page.tags & {"script", "i"}
