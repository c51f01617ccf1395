"""The manual's examples, followed as a reader would.

A block that starts with a file's name as a comment is saved as that file. Python is executed, a
shell block's `invstore` lines are run, and any other declaration must be a valid one.
"""

import re
import shlex
import tomllib
from pathlib import Path

from invstore.declaration.experiment import parse

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

_LEAST = {"name": "example", "prior": "gaussian", "beta": 1, "n": 100, "seeds": 1}


def examples(page):
    """The language and the code of each block that names a language."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.S | re.M)
    return [(language, code) for language, code in blocks if language]


def saved(code):
    """Saves a block that names its file, and says whether it did."""
    if file := re.match(r"# (\w+\.\w+)\n", code):
        Path(file[1]).write_text(code, "utf-8")
    return bool(file)


def follow(page, command, places=None):
    """In the working folder. `places` puts the test's servers or studies for the page's."""
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        for example, own in (places or {}).items():
            code = code.replace(example, own)
        if saved(code):
            continue
        if language == "python":
            exec(code, names)
        elif language == "toml":
            parse(_LEAST | tomllib.loads(code))
        else:
            for line in re.findall(r"^invstore (.*)", code, re.M):
                done = command(*shlex.split(line, comments=True))
                assert done.status == 0, done.err
        for file in re.findall(r'(?:--output |(?:savefig|save_plot|export)\(")(\w+\.\w+)', code):
            assert Path(file).exists()
