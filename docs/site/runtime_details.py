"""A Griffe extension, which makes the generated reference show the package as a user meets it.

The stub of the compiled classes has no docstrings, a default in the source is often a constant's
name, and some types have private aliases. So this imports the package, and fills those in.
"""

import enum
import importlib
import inspect
import re
from typing import Any

import griffe

MODULES = ["", ".gymnasium", ".notebook", ".onnx", ".pettingzoo", ".ray", ".torch"]
# Users get these from other calls, and never make one.
WITHOUT_CONSTRUCTOR = {"Findings", "Game", "GameReader", "SearchNode"}
PRIVATE_NAME = re.compile(r"(?<![\w.])_[A-Z]\w*")


class RuntimeDetails(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **options: Any) -> None:
        # Griffe would make the constructors of dataclasses only after this.
        griffe.DataclassesExtension().on_package(pkg=pkg, **options)
        for path in MODULES:
            try:
                module = importlib.import_module(f"arimaa{path}")
            except ModuleNotFoundError:
                continue  # Without its extra, a module is described from its source alone.
            for name in module.__all__:
                described = pkg[f"{path}.{name}".lstrip(".")]
                complete(getattr(described, "final_target", described), getattr(module, name))
        pkg["MIRROR_ACTIONS"].value = None


def complete(described: griffe.Object, live: Any) -> None:
    """Gives the description of an object, and those of its members, what the live one has."""
    if described.docstring is None and described.module.name == "_core" and live.__doc__:
        described.docstring = griffe.Docstring(live.__doc__, parent=described, parser="google")
    if described.docstring is None and isinstance(live, enum.Enum):
        # Without a docstring, an enum's member would be left out.
        described.docstring = griffe.Docstring("", parent=described)
    if isinstance(described, griffe.Function):
        complete_signature(described, live)
    elif isinstance(described, griffe.Class):
        if constructor := described.members.pop("__new__", None):
            constructor.name = "__init__"
            described.set_member("__init__", constructor)
        if described.name in WITHOUT_CONSTRUCTOR:
            described.members.pop("__init__", None)
        for name, member in described.members.items():
            if name == "__init__":
                complete_signature(member, live)
            elif isinstance(member, griffe.Attribute) and member.annotation:
                member.annotation = spelt_out(member.annotation, described.module)
            if not name.startswith("_") and hasattr(live, name):
                complete(member, getattr(live, name))


def complete_signature(function: griffe.Function, live: Any) -> None:
    public = (parameter for parameter in function.parameters if not parameter.name.startswith("_"))
    function.parameters = griffe.Parameters(*public)
    function.returns = spelt_out(function.returns, function.module)
    for parameter in function.parameters:
        parameter.annotation = spelt_out(parameter.annotation, function.module)
    for name, parameter in inspect.signature(live).parameters.items():
        if name in function.parameters and (text := as_source(parameter.default)):
            function.parameters[name].default = text


def as_source(default: object) -> str | None:
    if isinstance(default, enum.Enum):
        return f"{type(default).__name__}.{default.name}"
    if isinstance(default, int | float | str | tuple | None):
        return repr(default)
    if isinstance(default, type) and default is not inspect.Parameter.empty:
        return f"{default.__module__}.{default.__name__}"
    return None


def spelt_out(annotation: Any, module: griffe.Module) -> Any:
    """The annotation, with each private alias of this module replaced by what it stands for."""

    def meaning(alias: re.Match[str]) -> str:
        value = str(getattr(module.members.get(alias[0]), "value", alias[0]))
        return "None" if alias[0] == "_Unset" else "Any" if "TypeVar" in value else value

    text = str(annotation)
    return PRIVATE_NAME.sub(meaning, text) if PRIVATE_NAME.search(text) else annotation
