"""The docstrings of the modules that need an extra describe every public parameter too."""

import importlib

import pytest
from docstrings import faults
from interface import EXTRAS


@pytest.mark.parametrize("name", EXTRAS)
def test_every_parameter_is_described(name):
    assert faults(importlib.import_module(f"arimaa.{name}")) == []
