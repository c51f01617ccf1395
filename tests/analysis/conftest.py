import html
import re

import pytest

from invstore import Store
from invstore.analysis import report


@pytest.fixture
def printed(command, monkeypatch):
    """What a command prints, if the experiment or the query that it opens has these cells."""

    def output(cells, verb, *words):
        for method in ("open", "query"):
            monkeypatch.setattr(Store, method, lambda *arguments: cells)
        return command(verb, *([] if verb == "query" else ["own"]), *words)

    return output


@pytest.fixture
def page(tmp_path, monkeypatch):
    """The words of a report, which says what its plots show without drawing them."""
    monkeypatch.setattr(report, "tiles", lambda sheet: [None] * (len(sheet.titles) + 1))
    monkeypatch.setattr(report, "_encoded", lambda figure: "")

    def words(cells):
        counts = dict.fromkeys(["cells", "done", "pending", "failed", "not_applicable"], 0)
        report.report(cells, tmp_path / "page.html", None, counts=counts, failures=[], unmet=[])
        text = (tmp_path / "page.html").read_text(encoding="utf-8").split("</nav>")[1]
        return " ".join(html.unescape(re.sub('<img alt="([^"]*)|<[^>]*>', r" \1 ", text)).split())

    return words
