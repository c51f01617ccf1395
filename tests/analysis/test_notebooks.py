"""The tour, and an interrupt, in a real kernel."""

import json
import time

import nbformat
from jupyter_client import KernelManager
from nbclient import NotebookClient

from invstore import Store
from tests.analysis.cubes import STUDY
from tests.manual import ROOT


def test_the_tour_shows_a_progress_bar_each_plot_once_and_no_warning(tmp_path):
    tour = nbformat.read(ROOT / "docs" / "tour.ipynb", 4)
    NotebookClient(tour, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in (cell for cell in tour.cells if cell.cell_type == "code"):
        assert sum("image/png" in o.get("data", {}) for o in cell.outputs) == (
            ".plot." in cell.source
        )
        assert not [output for output in cell.outputs if output.output_type == "stream"]
    assert "6,300/6,300 cells" in json.dumps(tour)
    assert "Warning" not in json.dumps(tour)
    assert (tmp_path / "tour" / "report.html").exists()


def test_an_interrupt_leaves_the_kernel_and_the_store_usable(tmp_path):
    manager = KernelManager()
    manager.start_kernel(cwd=tmp_path)
    kernel = manager.client()
    kernel.start_channels()
    store, study = Store(tmp_path), STUDY | {"seeds": 10**6}
    store.declare(study)
    try:
        kernel.wait_for_ready(60)
        kernel.execute(
            "import invstore; store = invstore.Store(); store.run('study', workers=1)",
            stop_on_error=False,
        )
        deadline = time.monotonic() + 60
        while not store.progress("study")[0]["done"] and time.monotonic() < deadline:
            time.sleep(0.1)
        manager.interrupt_kernel()
        assert kernel.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
        kept = store.progress("study")[0]["done"]
        again = kernel.execute(f"store.run({STUDY}, workers=1)", reply=True, timeout=60)
        assert again["content"]["status"] == "ok"
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert 0 < kept < 45 * 10**6
    assert store.open("study").error.notnull().all()
