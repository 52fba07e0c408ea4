from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "docs" / "notebook.ipynb"


def test_the_notebook_is_stored_without_outputs_and_each_step_shows_a_picture(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOK.parent}}).execute()
    for cell in cells[1:]:
        shown = [output.data for output in cell.outputs if "data" in output]
        assert any("image/png" in data or "<img" in data.get("text/html", "") for data in shown)
        assert all(len(data["text/plain"]) < 200 for data in shown)
