"""The examples in the README and docs run, each page in order, in a folder of its own."""

import doctest
import re
import shlex

import pytest
from helpers import ROOT, command

import arimaa

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A comment above a block may name the optional packages that it needs, or say why it is not run.
BLOCK = re.compile(r"^(?:<!-- (needs|not run): (.*?) -->\n)?```(\w+)\n(.*?)^```", re.M | re.S)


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
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(example, clear_globs=False).failed
            names = example.globs
        elif language == "sh":
            for line in re.findall(r"^arimaa (.*)", code, re.M):
                finished = command(*shlex.split(line, comments=True))
                assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    classes = arimaa.Board, arimaa.Move, arimaa.VecEnv, arimaa.Dataset, arimaa.Game, arimaa.Match
    members = [name for cls in classes for name in vars(cls) if not name.startswith("_")]
    assert [
        name for name in arimaa.__all__ + members if not re.search(rf"[`.]{name}\b", reference)
    ] == []
