"""Runs the example notebooks, and saves them with their outputs. It needs JupyterLab and PyTorch.

python docs/site/notebooks.py [NOTEBOOK ...]
"""

import sys
import tempfile
from pathlib import Path

import nbclient
import nbformat

EXAMPLES = Path(__file__).parents[2] / "examples"

for path in list(map(Path, sys.argv[1:])) or sorted(EXAMPLES.glob("*.ipynb")):
    notebook = nbformat.read(path, 4)
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(
            notebook, folder, record_timing=False, store_widget_state=False, coalesce_streams=True
        )
    # A picture is kept only as SVG. That also drops a widget, which cannot live without its kernel.
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "image/svg+xml" in output.get("data", {}):
                output.data = {kind: output.data[kind] for kind in ("image/svg+xml", "text/plain")}
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)
