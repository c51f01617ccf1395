"""The manual's examples and the tour, run as a reader would."""

import json
import re
import shlex
import time
from pathlib import Path

import nbformat
from jupyter_client import KernelManager
from matplotlib import pyplot
from nbclient import NotebookClient

from invstore import Store
from tests.analysis.cubes import STUDY

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run_and_write_the_files_that_they_name(command, tmp_path):
    text = "".join((DOCS / f"{page}.md").read_text("utf-8") for page in ("analysis", "figures"))
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else []:
            done = command(*shlex.split(line)[1:])
            assert done.status == 0, done.err
    pyplot.close("all")
    named = re.findall(r'(?:--output |savefig\("|export\(")(\w+\.\w+)', text)
    assert {path.name for path in tmp_path.iterdir()} == {*named, "catalog.db", "results"}


def test_the_tour_shows_a_progress_bar_each_plot_once_and_no_warning(tmp_path):
    tour = nbformat.read(DOCS / "tour.ipynb", 4)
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
