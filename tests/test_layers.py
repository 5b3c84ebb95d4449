"""Imports run one way: down the list of layers, and in no circle within one."""

import ast
import graphlib
import re

import pytest
from helpers import ROOT

CRATE = [
    "runtime",
    "simd",
    "rules",
    "tactics",
    "notation",
    "explorer",
    "encode",
    "env",
    "nnue",
    "eval",
    "search",
    "data",
    "train",
    "self_play",
    "python",
]
PACKAGE = [
    "_base",
    "_drawing",
    "_core",
    "_streams",
    "_formats",
    "_games",
    "_reviews",
    "_evaluators",
    "_mcts",
    "_players",
    "_engine",
    "_puzzles",
    "_shards",
    "_data",
    "_explorer",
    "_network",
    "_selfplay",
    "_interactive",
    "_envs",
    "_aei",
    "_matches",
    "_torch",
    "_train",
    "_cli",
]


def python_imports(files):
    """For each module, those of the package that it imports anywhere, even for types alone."""
    graph = {}
    for module, text in files.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in files else node.module for name in inner}
        graph[module] &= files.keys()
    return graph


def paths_in(text):
    """Every path that begins with `crate` or `super`, with braces multiplied out."""
    text = re.sub(r"//.*|^pub use [^;]*;", "", text, flags=re.M)
    while inner := re.search(r"((?:\w+::)+)\{([^{}]*)\}", text):
        items = filter(None, map(str.strip, inner[2].split(",")))
        text = text.replace(inner[0], ", ".join(inner[1] + item for item in items))
    return [path.split("::") for path in re.findall(r"(?<!\$)\b(?:crate|super)(?:::\w+)+", text)]


def rust_imports(files):
    """For each file, those that it names. A name that a folder exports leads to its own file."""

    def resolve(module, parts):
        for part in parts:
            if part == "super":
                module = module.rpartition(".")[0]
            elif part == "crate":
                module = "arimaa"
            elif f"{module}.{part}" in files:
                module += f".{part}"
            elif found := re.search(rf"pub use (\w+)::[^;]*\b{part}\b", files[module]):
                return resolve(module, [found[1], part])
            else:
                break
        return module

    return {
        module: {resolve(module, path) for path in paths_in(text)} - {module, "arimaa"}
        for module, text in files.items()
    }


def faults(graph, layers):
    def rank(module):
        layer = module.partition(".")[2].partition(".")[0]
        return layers.index(layer) if layer in layers else len(layers)

    found = [f"{a} imports {b}" for a, used in graph.items() for b in used if rank(b) > rank(a)]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append(f"a circle: {' '.join(sorted(set(error.args[1])))}")
    return found


def sources(folder, *patterns):
    found = {}
    for path in (path for pattern in patterns for path in folder.rglob(pattern)):
        parts = path.relative_to(folder).with_suffix("").parts
        name = ".".join(["arimaa", *(p for p in parts if p not in ("__init__", "mod", "lib"))])
        found[name] = path.read_text(encoding="utf-8")
    return found


RUST, PYTHON = sources(ROOT / "src", "*.rs"), sources(ROOT / "python" / "arimaa", "*.py", "*.pyi")


def test_the_crate():
    assert re.findall(r"mod (\w+);", RUST["arimaa"]) == CRATE
    assert faults(rust_imports(RUST), CRATE) == []
    assert {name.split(".")[1] for name, text in RUST.items() if "pyo3" in text} == {"python"}


def test_the_package():
    folders = {path.parent.name for path in (ROOT / "python" / "arimaa").glob("_*/__init__.py")}
    assert folders == set(PACKAGE) - {"_core"}
    graph = python_imports(PYTHON)
    binding = "".join(text for name, text in RUST.items() if name.startswith("arimaa.python"))
    named = re.findall(r'(?:import\("|import_exception!\()(arimaa[\w.]*)', binding)
    assert "arimaa._base.errors" in named
    graph["arimaa._core"] |= set(named) - {"arimaa._core"}
    assert faults(graph, PACKAGE) == []


@pytest.mark.parametrize(
    ("module", "line", "fault"),
    [
        (
            "_shards.schema",
            "def f(): from arimaa._selfplay import run",
            "imports arimaa._selfplay.run",
        ),
        ("_base.checks", "import arimaa", "arimaa._base.checks imports arimaa"),
        ("_shards.schema", "from arimaa._shards.shard import Shard", "a circle"),
        ("rules.bits", "use crate::{search::{Coroutine}};", "imports arimaa.search.coroutine"),
        ("search.tree.store", "fn f() { super::Mcts::default(); }", "a circle"),
        ("python.args", "use super::board::PyBoard;", "a circle"),
    ],
)
def test_a_wrong_import_is_noticed(module, line, fault):
    is_python, name = module.startswith("_"), f"arimaa.{module}"
    files, read, layers = (
        (PYTHON, python_imports, PACKAGE) if is_python else (RUST, rust_imports, CRATE)
    )
    found = faults(read(files | {name: f"{files[name]}\n{line}\n"}), layers)
    assert fault in "\n".join(found)
