"""The manual's site builds, has no dead link, loads nothing from elsewhere, and can be searched."""

import functools
import http.server
import re
import runpy
import threading
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

import pytest
from browsers import launch
from helpers import ROOT
from manual import PAGES
from playwright.sync_api import expect, sync_playwright

import arimaa

BUILDER = runpy.run_path(str(ROOT / "docs/site/build.py"))


class Page(HTMLParser):
    """A page's anchors, the targets of its links, and what it loads."""

    def __init__(self, file):
        super().__init__()
        self.ids, self.links, self.loads = set(), [], []
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.ids.add(attributes.get("id"))
        if url := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).append(urlsplit(url))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    BUILDER["gather"](folder)
    assert BUILDER["build"](folder) == 0
    return (folder / "html").resolve()


@pytest.fixture(scope="module")
def pages(site):
    # The page for a wrong address links from the server's root.
    return {file: Page(file) for file in site.rglob("*.html") if file.name != "404.html"}


@pytest.mark.parametrize(
    ("link", "is_dead"),
    [
        ("[a page](other.md#other)", False),
        ("[a page](gone.md)", True),
        ("[an anchor](other.md#gone)", True),
    ],
)
def test_a_dead_link_fails_the_build(tmp_path, link, is_dead):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text(link)
    (tmp_path / "docs/other.md").write_text("# Other")
    (tmp_path / "zensical.toml").write_text('[project]\nsite_name = "test"')
    assert bool(BUILDER["build"](tmp_path)) == is_dead


def test_every_link_of_the_built_pages_arrives(pages):
    """This also covers the pictures, the downloads and the links that docstrings make."""
    for file, page in pages.items():
        for url in (url for url in page.links + page.loads if not url.scheme):
            target = (file.parent / unquote(url.path)).resolve() if url.path else file
            target = target / "index.html" if target.is_dir() else target
            assert target.exists(), (file.name, url.geturl())
            assert not url.fragment or url.fragment in pages[target].ids, (file.name, url.geturl())
        assert "][arimaa." not in file.read_text("utf-8"), f"{file.name} links to an unknown name"


def test_no_page_loads_from_another_host(pages):
    assert [url for page in pages.values() for url in page.loads if url.netloc] == []


def test_every_page_is_in_the_menu():
    config = (ROOT / "docs/site/zensical.toml").read_text("utf-8")
    assert [page for page in PAGES if f'"{page.relative_to(ROOT).as_posix()}"' not in config] == []


def test_the_reference_describes_every_public_name_and_member(site):
    html = "".join(file.read_text("utf-8") for file in site.glob("docs/api-*.html"))
    entries = dict(re.findall(r'<h2 id="([\w.]+)"(.*?)(?=<h2 |</article>)', html, re.S))
    listed = BUILDER["NAME_IN_TABLE"].findall((ROOT / "docs/api.md").read_text("utf-8"))
    assert entries.keys() == set(map(BUILDER["full_name"], listed))
    missing = [
        f"{name}.{member}"
        for name in arimaa.__all__
        if isinstance(cls := getattr(arimaa, name), type)
        for member in vars(cls)
        if member[0] != "_" and not re.search(rf"\b{member}\b", entries[f"arimaa.{name}"])
    ]
    assert missing == []


def test_the_reference_shows_real_defaults_and_no_private_names(site):
    html = "".join(file.read_text("utf-8") for file in site.glob("docs/api-*.html"))
    text = re.sub(r"<[^>]*>", "", "".join(re.findall(r"<article.*?</article>", html, re.S)))
    assert re.search(r"reuse: float . None = None,\s+td_lambda", text)
    assert f"max_window_rows: int = {arimaa.TrainConfig().max_window_rows}," in text
    assert "The side to move." in text  # a docstring of the compiled Board
    assert set(re.findall(r"(?<![\w`])_[A-Za-z]\w+", text)) == set()


def test_the_search_finds_a_guide_and_a_name_without_another_host(site):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home, elsewhere = f"http://127.0.0.1:{server.server_port}/", []

        def refuse(route):
            elsewhere.append(route.request.url)
            route.abort()

        try:
            with sync_playwright() as playwright:
                page = launch(playwright).new_page()
                page.route(lambda url: not url.startswith(home), refuse)
                for words, target in ("handicap", "guides/play"), ("widened", "Network.widened"):
                    page.goto(home)
                    page.get_by_role("button", name="Search").click()
                    page.get_by_role("combobox").fill(words)
                    found = page.locator(f"ol a[href*='{target}']").first
                    expect(found).to_be_visible(timeout=30_000)
        finally:
            server.shutdown()
    assert elsewhere == []
