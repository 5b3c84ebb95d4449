"""The package's public names, which load on first use."""

import subprocess
import sys

import pytest

import arimaa


def test_every_public_name_loads_and_no_other():
    assert all(hasattr(arimaa, name) for name in arimaa.__all__)
    assert set(dir(arimaa)) == {*arimaa.__all__, "__version__"}
    with pytest.raises(AttributeError, match="no attribute 'Array'"):
        arimaa.Array  # noqa: B018


def test_importing_loads_nothing_heavy():
    heavy = {"torch", "pyarrow", "tqdm", "arimaa._games", "arimaa._data"}
    code = f"import sys, arimaa; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
