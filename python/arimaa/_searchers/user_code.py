"""What the bytecode of a user's class or function says about its settings and its state."""

from __future__ import annotations

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType

_CONSTRUCTORS = ("__init__", "__post_init__", "__setstate__")


def package_of(definition: type | FunctionType) -> str:
    return str(definition.__module__).partition(".")[0]


def _is_users(definition: type | FunctionType) -> bool:
    package = package_of(definition)
    return package not in ("arimaa", "torch") and package not in sys.stdlib_module_names


def _functions_in(member: object) -> list[FunctionType]:
    """The user's function behind a method, a property or a decorator; empty if there is none."""
    if isinstance(member, property):
        member = member.fget
    if isinstance(member, staticmethod | classmethod):
        member = member.__func__
    if callable(member) and inspect.getattr_static(member, "__wrapped__", None):
        member = inspect.unwrap(member)
    return [member] if inspect.isfunction(member) and _is_users(member) else []


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """A function's instructions, with those of nested functions in place of their code objects."""
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)
        else:
            yield instruction


def _text(instruction: dis.Instruction) -> str:
    """An instruction as text that is the same in every process, unlike the order of a set."""
    if isinstance(instruction.argval, frozenset):
        return f"{instruction.opname} {sorted(map(repr, instruction.argval))}"
    return f"{instruction.opname} {instruction.argrepr}"


class UserCode:
    """A function or an object's methods, and the functions of the same module that they use.

    Code from this library, the standard library and PyTorch, as in `nn.Module`, is left out.
    """

    def __init__(self, value: object) -> None:
        # The names of the attributes that the code reads or assigns.
        self.attributes: set[str] = set()
        # The attributes and variables that it assigns outside a constructor, such as counters.
        self.state: set[str] = set()
        # The globals, closure variables, default arguments and class attributes that it uses.
        self.variables: dict[str, object] = {}
        # The string literals of its constructors, which may name files that they load.
        self.constructor_strings: list[str] = []
        self._texts: dict[FunctionType, str] = {}
        classes = filter(_is_users, reversed(type(value).__mro__))
        members = [item for cls in classes for item in vars(cls).items()]
        for member in [value, *(member for _, member in members)]:
            for function in _functions_in(member):
                self._read(function)
        for name, member in members:
            if name in self.attributes and not inspect.isdatadescriptor(member):
                self.variables[name] = member

    def _read(self, function: FunctionType) -> None:
        if function in self._texts:
            return
        instructions = list(_instructions(function.__code__))
        self._texts[function] = "\n".join([function.__name__, *map(_text, instructions)])
        used: dict[str, object] = {}
        for instruction in instructions:
            operation, name = instruction.opname, instruction.argval
            if operation in ("LOAD_ATTR", "STORE_ATTR"):
                self.attributes.add(name)
            if operation == "LOAD_GLOBAL" and name in function.__globals__:
                used[name] = function.__globals__[name]
            is_store = operation in ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")
            if is_store and function.__name__ not in _CONSTRUCTORS:
                self.state.add(name)
            is_string = operation == "LOAD_CONST" and isinstance(name, str)
            if is_string and function.__name__ in _CONSTRUCTORS:
                self.constructor_strings.append(name)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # the variable has no value yet
                used[name] = cell.cell_contents
        for name, parameter in inspect.signature(function).parameters.items():
            if function.__name__ not in _CONSTRUCTORS and parameter.default is not parameter.empty:
                used[f"default {name} of {function.__name__}"] = parameter.default
        self.variables |= used
        for held in used.values():
            for helper in _functions_in(held):
                if helper.__module__ == function.__module__:
                    self._read(helper)

    def checksum(self) -> str:
        """Ignores comments, docstrings, line numbers and the methods' order. Empty without code."""
        text = "\n".join(sorted(self._texts.values()))
        return text and hashlib.blake2b(text.encode(), digest_size=4).hexdigest()
