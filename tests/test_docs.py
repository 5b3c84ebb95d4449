"""The manual's examples run, each page in order, in a folder of its own.

A comment on the line above a block changes what is done with it:

    <!-- needs: PACKAGE ... -->           The rest of the page is skipped without these packages.
    <!-- not run: WHY -->                 The block is not run.
    <!-- full size: WHY -->               The block is run with the sizes that it shows.
    <!-- output -->                       This text is what the block before it prints.
    <!-- output: the figures vary -->     It is so, apart from the numbers.
"""

import dataclasses
import doctest
import re
import shlex
import shutil

import pytest
from helpers import ROOT
from manual import PAGES, shrunk

import arimaa
from arimaa._cli.main import main

BLOCK = re.compile(r"^(?:<!-- ([\w ]+)(?:: (.*?))? -->\n)?```(\w+)\n(.*?)^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def without_figures(text):
    return re.sub(r"[-+]?(\d[\d.,]*\d|\d|inf)", "0", text).split()


def run(language, code, names, name):
    if language == "python":
        exec(compile(code, name, "exec"), names)
    elif language == "pycon":
        example = doctest.DocTestParser().get_doctest(code, names, name, name, 0)
        runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
        assert not runner.run(example, out=report.append, clear_globs=False).failed, report[0]
        names.update(example.globs)
    elif language == "sh":
        for line in re.findall(r"^arimaa (.*)", code, re.M):
            assert main(shlex.split(line, comments=True)) == 0, line


@each_page
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names, printed = {}, ""
    for mark, detail, language, code in BLOCK.findall(text_of(page)):
        assert mark in ("", "needs", "not run", "full size", "output")
        if mark == "needs":
            for package in detail.split():
                pytest.importorskip(package)
        if mark == "output":
            compared = without_figures if detail else str
            assert compared(printed) == compared(code)
        elif mark != "not run":
            is_whole = mark == "full size" or language == "pycon"
            run(language, code if is_whole else shrunk(code), names, page.name)
            printed = capsys.readouterr().out


def headings(page):
    """The anchors that GitHub gives a page's headings."""
    titles = re.findall(r"^#+ (.*)", text_of(page), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@each_page
def test_links_work_on_github(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in headings(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = text_of("README.md")
    names = [page.relative_to(ROOT).as_posix() for page in PAGES]
    assert [name for name in names if f"({name})" not in readme] == ["README.md"]


@each_page
def test_no_page_installs_the_package_from_an_index(page):
    assert not re.search(r"pip install [\"']?arimaa", text_of(page))


def rows_after(page, heading, columns):
    """The first cells of each row that names a setting, from this heading of the page on."""
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", text_of(page).partition(heading)[2], re.M)
    return {name: cells.split(" | ")[:columns] for name, cells in rows}


def test_the_tables_of_search_parameters():
    assert rows_after("docs/engine.md", "## Search parameters", 2) == {
        name: [f"{default:g}", f"{low:g} to {high:g}"]
        for name, default, low, high, *_ in arimaa._core.search_params()
    }


def test_the_table_of_training_defaults():
    def shown(default):
        return f'`"{default}"`' if isinstance(default, str) else f"{default:,.10g}"

    assert rows_after("docs/training.md", "## The recipe", 3) == {
        setting.name: [shown(setting.metadata["default"].on(on)) for on in ("core", "cpu", "gpu")]
        for setting in dataclasses.fields(arimaa.TrainConfig)
        if setting.default is None
    }


def test_the_list_of_commands(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.findall(r"^ {4}([\w-]+)", capsys.readouterr().out, re.M)
    assert re.findall(r"^\| `arimaa ([\w-]+)` \|", text_of("docs/commands.md"), re.M) == commands


@pytest.mark.parametrize(
    "module", ["", "torch", "onnx", "notebook", "pettingzoo", "gymnasium", "ray"]
)
def test_the_reference_lists_every_public_name(module):
    prefix = f"arimaa.{module}." if module else ""
    public = pytest.importorskip(f"arimaa.{module}") if module else arimaa
    listed = re.findall(rf"^\| `{prefix}(\w+)` \|", text_of("docs/api.md"), re.M)
    assert sorted(listed) == sorted(public.__all__)
