"""The manual's table from the two texts to the code."""

import importlib
import re

from tests.manual import PAGES, ROOT

TABLE = PAGES["mathematics"].read_text("utf-8").partition("## From the texts to the code")[2]


def test_each_function_that_it_names_exists():
    places = re.findall(r"((?:`\w+`(?:, )?)+) in `([\w/]+)\.py`", TABLE)
    assert len(places) == TABLE.count("` in `") > 0
    for names, path in places:
        module = importlib.import_module("invstore." + path.replace("/", "."))
        assert set(re.findall(r"\w+", names)) <= vars(module).keys(), path


def test_the_studies_that_it_names_are_the_shipped_ones():
    last_cells = " ".join(re.findall(r"\|([^|\n]*)\|$", TABLE, re.M))
    named = set(re.findall(r"`(.*?)`", last_cells))
    assert named == {path.stem for path in (ROOT / "schemas").glob("*.toml")}
