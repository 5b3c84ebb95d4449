"""A Griffe extension, which adds what only the imported package knows to the generated reference.

The stub of the compiled classes has no docstrings, and a default in the source is often a name.
"""

import enum
import importlib
import inspect
from typing import Any

import griffe

MODULES = ["", ".gymnasium", ".notebook", ".onnx", ".pettingzoo", ".ray", ".torch"]

# Users get these from other calls, and never make one.
WITHOUT_CONSTRUCTOR = {"Findings", "Game", "GameReader", "SearchNode"}


class RuntimeDetails(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for path in MODULES:
            try:
                module = importlib.import_module(f"arimaa{path}")
            except ModuleNotFoundError:
                continue  # Without its extra, a module is described from its source alone.
            for name in module.__all__:
                described = pkg[f"{path}.{name}".lstrip(".")]
                complete(getattr(described, "final_target", described), getattr(module, name))


def complete(described: griffe.Object, live: object) -> None:
    """Gives the description of an object, and those of its members, what the live one has."""
    if described.docstring is None and described.module.name == "_core" and live.__doc__:
        described.docstring = griffe.Docstring(live.__doc__, parent=described, parser="google")
    if described.docstring is None and isinstance(live, enum.Enum):
        # Without a docstring, an enum's member would be left out.
        described.docstring = griffe.Docstring("", parent=described)
    if isinstance(described, griffe.Class):
        if constructor := described.members.pop("__new__", None):
            constructor.name = "__init__"
            described.set_member("__init__", constructor)
        if described.name in WITHOUT_CONSTRUCTOR:
            described.members.pop("__init__", None)
        for name, member in described.members.items():
            if isinstance(member, griffe.Alias):
                continue
            if isinstance(member, griffe.Function) and name == "__init__":
                show_defaults(member, live)
            elif not name.startswith("_") and hasattr(live, name):
                complete(member, getattr(live, name))
    elif isinstance(described, griffe.Function):
        show_defaults(described, live)


def show_defaults(function: griffe.Function, live: Any) -> None:
    for name, parameter in inspect.signature(live).parameters.items():
        default = parameter.default
        if name not in function.parameters or default is parameter.empty:
            continue
        if isinstance(default, type):
            function.parameters[name].default = f"{default.__module__}.{default.__name__}"
        elif isinstance(default, enum.Enum):
            function.parameters[name].default = f"{type(default).__name__}.{default.name}"
        elif isinstance(default, int | float | str | tuple | None):
            function.parameters[name].default = repr(default)
