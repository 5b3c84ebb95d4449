"""Importing a module whose optional dependency is missing."""

import importlib
import re
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "needs", "extra"),
    [
        ("notebook", "anywidget", "notebook"),
        ("torch", "torch", "torch"),
        ("ray", "ray", "ray"),
        ("onnx", "onnxruntime", "onnx"),
        ("gymnasium", "gymnasium", "rl"),
        ("pettingzoo", "pettingzoo", "rl"),
    ],
)
def test_a_missing_extra_says_what_to_install(monkeypatch, module, needs, extra):
    monkeypatch.setitem(sys.modules, needs, None)
    for name in [name for name in sys.modules if re.match(rf"arimaa\..*{module}", name)]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=re.escape(f'pip install "arimaa[{extra}]"')):
        importlib.import_module(f"arimaa.{module}")
