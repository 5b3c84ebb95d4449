"""The manual's examples run, each page in order, in a folder of its own."""

import dataclasses
import doctest
import re
import shlex

import pytest
from helpers import ROOT

import arimaa
from arimaa._cli.main import main

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# A comment above a block may name the optional packages that it needs, or say why it is not run.
BLOCK = re.compile(r"^(?:<!-- (needs|not run): (.*?) -->\n)?```(\w+)\n(.*?)^```", re.M | re.S)
# The pages show useful sizes. These are the largest that the tests run: in a flag (--games 2), an
# argument (games=2) or a player's name (search:2).
LARGEST = {
    "total_timesteps": 1,
    "games": 2,
    "minutes": 0.001,
    "nodes": 100,
    "simulations": 2,
    "search": 2,
    "engine": 8,
}
SIZE = re.compile(rf"\b({'|'.join(LARGEST)})([ =:])(\d[\d_]*)(?![.\w])")


def shrunk(code):
    return SIZE.sub(lambda size: f"{size[1]}{size[2]}{min(int(size[3]), LARGEST[size[1]])}", code)


def headings(page):
    """The anchors that GitHub gives a page's headings."""
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for mark, detail, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if mark == "not run":
            continue
        for package in detail.split():
            pytest.importorskip(package)
        if language == "python":
            exec(compile(shrunk(code), page.name, "exec"), names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs
        elif language == "sh":
            for line in re.findall(r"^arimaa (.*)", shrunk(code), re.M):
                assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in headings(target), f"{path}#{anchor}"


def test_the_table_of_search_parameters():
    page = (ROOT / "docs" / "engine.md").read_text(encoding="utf-8")
    rows = (
        f"| `{name}` | {default:g} | {low:g} to {high:g} | {meaning} |\n"
        for name, default, low, high, meaning in arimaa._core.search_params()
    )
    assert f"|---|--:|---|---|\n{''.join(rows)}\n" in page


def table_of_settings():
    def shown(default):
        given = default if isinstance(default, tuple) else [default]
        defaults = dict.fromkeys(each for each in given if each is not None)
        return "; ".join(f'`"{d}"`' if isinstance(d, str) else f"{d:,.10g}" for d in defaults)

    abouts = ((each.name, each.metadata) for each in dataclasses.fields(arimaa.TrainConfig))
    return "".join(
        f"| `{name}` | {shown(about.get('default', ()))} | {about['meaning']} |\n"
        for name, about in abouts
    )


def test_the_table_of_training_settings():
    page = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    assert f"|---|--:|---|\n{table_of_settings()}\n" in page


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    classes = arimaa.Board, arimaa.Move, arimaa.VecEnv, arimaa.Dataset, arimaa.Game, arimaa.Match
    members = [name for cls in classes for name in vars(cls) if not name.startswith("_")]
    assert [
        name for name in arimaa.__all__ + members if not re.search(rf"[`.]{name}\b", reference)
    ] == []
