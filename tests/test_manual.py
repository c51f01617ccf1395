"""The examples of the pages on running and storing, run as a reader would.

A block that starts with a file's name as a comment is saved as that file.
"""

import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def follow(page, command, places=None):
    text, names = (DOCS / f"{page}.md").read_text("utf-8"), {"__name__": "__main__"}
    for example, own in (places or {}).items():
        text = text.replace(example, own)
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if file := re.match(r"# (\w+\.\w+)\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in re.findall(r"^invstore (.*)", code, re.MULTILINE):
                done = command(*shlex.split(line))
                assert done.status == 0, done.err


@pytest.mark.parametrize(
    "page", ["running", "querying", "own-model", "beyond", "checking", "models"]
)
def test_the_examples_run(command, page):
    follow(page, command)


def test_the_examples_of_storage_run_on_real_servers(command, new_database, bucket):
    places = {"postgresql://me@db.example.org/lab": new_database(), "s3://lab": bucket}
    follow("storage", command, places)


def test_the_examples_of_clusters_run_on_a_real_one(command, client):
    follow("clusters", command, {"tcp://127.0.0.1:8786": client.scheduler.address})
