"""What the manual points at exists."""

import re

import pytest

from tests.manual import PAGES, ROOT

# Pages name code from the top of the project, or from the folder that their table is about.
_FOLDERS = [ROOT / folder for folder in ("", "invstore", "invstore/engine", "tests")]
_OF_A_STORE = "results/"


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text("utf-8"), flags=re.S | re.M)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_each_relative_link_leads_to_a_file_and_its_heading(page):
    for link in re.findall(r'(?:\]\(|src=")(?!\w+://)([^)"]+)', prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_each_path_that_a_page_names_exists(page):
    examples = re.findall(r"^# (\w+\.\w+)$", page.read_text("utf-8"), re.M)
    for name in re.findall(r"`([A-Za-z.][\w.-]*/[\w./-]*|\w+\.(?:py|md))`", prose(page)):
        if name not in examples and not name.startswith(_OF_A_STORE):
            assert any((folder / name).exists() for folder in _FOLDERS), name


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+)\.md", prose(PAGES["README"])))
    assert linked == PAGES.keys() - {"README"}
