import re

import pytest
from playwright.sync_api import sync_playwright

from invstore import InputError, Store
from invstore.analysis.report import report
from tests.analysis.cubes import HOSTILE, STUDY, cube, store
from tests.analysis.programs import program

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
FAILURE = {"prior": "<b>", "first_seed": 2, "cells": 3, "reason": "<i>x", "traceback": "</pre>y"}


def test_on_a_phone_the_page_is_quiet_whole_and_shows_labels_as_text(tmp_path):
    chromium, cells, path = program("chromium"), store().open("labels"), tmp_path / "page.html"
    (counts,) = store().progress("labels")
    report(cells, path, None, counts=counts, failures=[FAILURE] * 2, unmet=["β < <u>½" * 20])
    events = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())
        page.click("summary")
        text = page.inner_text("body")
        labels = page.locator("table").first.locator("td:first-child").all_inner_texts()
        width = page.evaluate("document.documentElement.scrollWidth")
        images = page.evaluate("[...document.images].map(i => [i.naturalWidth > 0, i.width > 300])")
        browser.close()
    assert [event for event in events if not str(event).startswith("data:")] == [path.as_uri()]
    assert (width, labels, images) == (360, HOSTILE, [[True, True]] * 6)
    for part in (cells.description, "6 failed: <i>x", "</pre>y", "<u>½", 'label = "=1+1"', "numpy"):
        assert part in text


def test_an_experiment_that_has_not_run_has_a_page_that_says_so(tmp_path):
    own = Store(tmp_path)
    own.declare(STUDY | {"n": 77})
    own.report("study", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "0 of 180 cells are done, 180 pending" in page
    assert "two sample sizes" in page
    assert "<img" not in page
    with pytest.raises(InputError, match="Did you mean error"):
        own.report("study", tmp_path / "page.html", "eror")


def test_a_large_grid_is_counted_whole_and_shown_in_part(tmp_path):
    cells = cube([0.2] * 400, seeds=2, labels=map(str, range(400))).drop_vars("covered")
    cells = cells.isel(beta=[0]).assign_attrs(
        store().open("study").attrs, declaration='{"a": null}'
    )
    (counts,) = store().progress("study")
    report(cells, tmp_path / "page.html", None, counts=counts, failures=[], unmet=[])
    page = re.sub("<[^>]*>", "", (tmp_path / "page.html").read_text(encoding="utf-8"))
    assert ": null" in page
    assert "agrees: 400" in page
    assert "the first 300 of 400 rows" in page
    assert page.count("Only the first panels and curves") == 2
