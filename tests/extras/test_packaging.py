"""Each way of installing gives a package that plays, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT
from packaging.requirements import Requirement

import arimaa

# The builds share compiled dependencies. All other tests use an optimised one, which takes minutes.
BUILDING = os.environ | {
    "CARGO_TARGET_DIR": str(ROOT / "target" / "packaging"),
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
    "CARGO_PROFILE_RELEASE_LTO": "off",
}
CHECK = """
import pathlib, sys, arimaa, arimaa.notebook
home = pathlib.Path(arimaa.__file__).parent
assert home.parent.samefile(sys.argv[1])
assert (home / "py.typed").exists() and (home / "_core.pyi").exists()
arimaa.notebook.PlayWidget()
"""


def run(*line, **options):
    subprocess.run([sys.executable, *map(str, line)], check=True, **options)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
@pytest.mark.timeout(600)
def test_installing(tmp_path, kind):
    source, site = f"git+{ROOT.as_uri()}", tmp_path / "site"
    if kind != "git":
        build = ["build", "--release"] if kind == "wheel" else ["sdist"]
        run("-m", "maturin", *build, "--out", tmp_path / "dist", cwd=ROOT, env=BUILDING)
        (source,) = (tmp_path / "dist").iterdir()
        assert kind == "sdist" or "cp311-abi3" in source.name
        run("-m", "twine", "check", "--strict", source)
    run(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-cache-dir",
        "--target",
        site,
        source,
        env=BUILDING,
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    run("-c", CHECK, site, **outside)
    playing = ["self-play", "--games", 3, "--simulations", 2, "--out", "games"]
    run(site / "bin" / "arimaa", *playing, **outside)
    assert arimaa.Dataset(tmp_path / "games").num_games == 3


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("machine", ["x86_64", "arm64"])
def test_numpy_1_never_meets_a_pyarrow_that_refuses_it(system, machine):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    platform = {"sys_platform": system, "platform_machine": machine}
    bounds = map(Requirement, project["dependencies"])
    bounds = [each for each in bounds if not each.marker or each.marker.evaluate(platform)]

    def allows(name, version):
        return all(version in each.specifier for each in bounds if each.name == name)

    assert allows("numpy", "1.26.4") == ((system, machine) == ("darwin", "x86_64"))
    assert allows("numpy", "1.26.4") != allows("pyarrow", "26.0.0")


def test_a_release_has_only_links_that_work_on_an_index(tmp_path):
    for name in ("README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    run(ROOT / ".github/prepare_release.py", "owner/name", "v9", cwd=tmp_path)
    readme = (tmp_path / "README.md").read_text("utf-8")
    urls = tomllib.loads((tmp_path / "pyproject.toml").read_text("utf-8"))["project"]["urls"]

    links = re.findall(r"\]\(([^)#]*)", readme)
    assert all(link.startswith("https://") for link in links)
    assert "](https://raw.githubusercontent.com/owner/name/v9/docs/pictures/board.svg)" in readme
    assert urls["Changelog"] in links
    files = [link.partition("/v9/")[2] for link in links if "/owner/name/" in link]
    assert len(files) > 40
    assert all((ROOT / file).is_file() for file in files)
    assert "pip install arimaa" in readme
    assert "clone" not in readme
