"""Compares the public docstrings, which are in Google's style, with the signatures."""

import enum
import inspect
import re

# Only the library makes these, so their constructors are not public.
MADE_BY_THE_LIBRARY = {"Findings", "Game", "GameReader", "SearchNode"}


def described(thing, *sections):
    """The names that have a description in these sections of a docstring."""
    pattern = rf"^(?:{'|'.join(sections)}):\n((?:    .*\n?)+)"
    bodies = re.findall(pattern, inspect.cleandoc(thing.__doc__ or ""), re.MULTILINE)
    return set(re.findall(r"^    \**(\w+): \S", "\n".join(bodies), re.MULTILINE))


def parameters(thing):
    try:
        names = inspect.signature(thing).parameters
    except ValueError:  # a class without a constructor of its own
        return set()
    return {name for name in names if name != "self" and not name.startswith("_")}


def faults_of_function(name, function):
    wanted, found = parameters(function), described(function, "Args")
    yield from [f"{name} has no docstring"] * (not function.__doc__)
    yield from (f"{name} does not describe {each}" for each in sorted(wanted - found))
    yield from (f"{name} has no parameter {each}" for each in sorted(found - wanted))


def faults_of_class(name, cls):
    yield from [f"{name} has no docstring"] * (not cls.__doc__)
    is_made_by_users = name not in MADE_BY_THE_LIBRARY and not getattr(cls, "_is_protocol", False)
    if is_made_by_users and not issubclass(cls, enum.Enum):
        missing = parameters(cls) - described(cls, "Args", "Attributes")
        yield from (f"{name} does not describe {each}" for each in sorted(missing))
        unknown = described(cls, "Args") - parameters(cls)
        yield from (f"{name} has no parameter {each}" for each in sorted(unknown))
    ours = (base for base in cls.__mro__ if base.__module__.startswith("arimaa"))
    for member in sorted({member for base in ours for member in vars(base)}):
        if member == "__call__" or not member.startswith("_"):
            value = getattr(cls, member)
            if isinstance(value, property) or inspect.isgetsetdescriptor(value):
                yield from [f"{name}.{member} has no docstring"] * (not value.__doc__)
            elif callable(value) and not isinstance(value, type):
                yield from faults_of_function(f"{name}.{member}", value)


def faults(module):
    """What the docstrings of a module's public names lack, or describe though it is gone."""
    found = []
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, type):
            found += faults_of_class(name, value)
        elif inspect.isroutine(value):
            found += faults_of_function(name, value)
    return found
