"""The example notebooks run, and are saved with their outputs."""

import re

import nbclient
import nbformat
import pytest
from helpers import ROOT
from lab import photograph, serving
from manual import shrunk
from playwright.sync_api import expect

TOUR = ROOT / "examples" / "tour.ipynb"
PYTORCH = ROOT / "examples" / "pytorch.ipynb"


def executed(path, folder):
    """The notebook with the outputs of a new run, at small sizes."""
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        # Two games are too few to hold some out, and even a short run plays a whole round.
        cell.source = shrunk(cell.source).replace("data.split(0.1)", "data, data")
        cell.source = re.sub(r"minutes=[\d.]+", "games=2", cell.source)
    return nbclient.execute(notebook, cwd=folder, timeout=120)


@pytest.mark.parametrize("path", [TOUR, PYTORCH], ids=lambda path: path.name)
def test_a_notebook_is_saved_with_the_outputs_of_a_clean_run(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert all(cell.outputs for cell in cells)
    for output in (output for cell in cells for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"  # a warning would show a path


def test_the_pytorch_notebook_trains_a_network(tmp_path):
    executed(PYTORCH, tmp_path)
    assert (tmp_path / "runs/resnet/network.pt").exists()


def test_the_tour_runs_and_shows_without_a_kernel(tmp_path):
    notebook = executed(TOUR, tmp_path)
    for rule in (
        "frozen by the horse on g4",
        "cannot step backward",
        "unchanged",
        "third repetition",
    ):
        assert rule in nbformat.writes(notebook)
    notebook.metadata.kernelspec.name = "none"
    nbformat.write(notebook, tmp_path / "tour.ipynb")
    with serving(tmp_path) as open_notebook:
        page = open_notebook("tour", 12_000)
        expect(page.get_by_role("button", name="No Kernel").last).to_be_visible()
        expect(page.locator(".jp-OutputArea-output img[src^='data:image/svg']")).to_have_count(13)
        for words in ("legal moves, among them", "Dataset of 2 games", "95% interval", "Game of"):
            expect(page.get_by_text(words)).to_be_visible()
        photograph(page, "tour")
