import subprocess
import sys
from pathlib import Path

from invstore import Store
from tests.storage.writer import Writer

MODEL = """\
import pathlib

pathlib.Path("imported").touch()  # \x1b[2K


def simulate(rng, prior, beta, n):
    return {"value": 1}
"""
STUDY = 'model = "shown:simulate"\nprior = "flat"\nbeta = 1\nn = 10\nseeds = 1\n'


def test_source_shows_each_revision_s_code_and_imports_neither_that_nor_the_engine(command):
    Path("study.toml").write_text(STUDY)
    for value in "1", "22":
        Path("shown.py").write_text(MODEL.replace(": 1", f": {value}"))
        Store().declare("study.toml")
    for file in "imported", "shown.py":
        Path(file).unlink()
    assert MODEL.replace("\x1b", "\\x1b") in command("source", "study", "--revision", "1").out
    script = (
        "import sys; from invstore.store import Store; print(Store().source('study'))\n"
        "assert 'invstore.engine' not in sys.modules"
    )
    assert b'"value": 22' in subprocess.check_output([sys.executable, "-c", script])
    assert not Path("imported").exists()


def test_source_says_that_a_study_has_no_code(command, study):
    Store().declare(study)
    assert "built in" in command("source", "study").out


def test_rename_leaves_the_declaring_file_to_the_old_name(command):
    Path("old.toml").write_text('prior = "gaussian"\nbeta = 1\nn = 10\nseeds = 1\n')
    Store().declare("old.toml")
    assert command("rename", "old", "new").status == 0
    assert command("rename", "new", "no name").status == 2
    assert Store().run("new", workers=1).revision == 1


def test_merge_prints_what_came_in_and_no_password(command, study):
    Writer(Store("cluster"), study).commit(range(8), range(5))
    assert command("merge", "cluster").out.endswith(": 1 revision of study, 1 run, 40 cells.\n")
    refused = command("merge", "mysql://me:secret@localhost/lab")
    assert (refused.status, "secret" in refused.err) == (2, False)
