import csv
import io
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from invstore import Store
from tests.servers import PASSWORD
from tests.storage.writer import Writer


def records(done):
    return json.loads(done.out)


def test_verify_repair_and_a_run_restore_a_flipped_bit(command, study):
    expected = xr.open_zarr(Store().run(study).path).load()
    assert command("verify").status == 0
    (file,) = Path("results/_segments").glob("*/c.0.0")
    file.write_bytes(bytes([file.read_bytes()[0] ^ 1]) + file.read_bytes()[1:])
    for done in command("query"), command("verify"):
        assert (done.status, str(file) in done.out + done.err) == (1, True)
    assert command("verify", "--repair").status == 0
    assert records(command("run", "study", "--format", "json"))[0]["computed"] == 40
    xr.testing.assert_allclose(Store().open("study"), expected)
    assert [run["computed"] for run in records(command("runs", "--format", "json"))] == [40, 40]


def test_verify_finds_and_drops_damaged_extents(command, study):
    Writer(Store(), study).commit(range(8), range(5))
    with closing(sqlite3.connect("catalog.db")) as database, database:
        database.execute("UPDATE extents SET row = 3 + row WHERE configuration_id = 2")
    assert (command("summary", "study").status, command("verify").status) == (1, 1)
    assert records(command("verify", "--repair", "--format", "json"))[0]["cells"] == 5
    assert (command("verify").status, Store().progress()[0]["done"]) == (0, 35)


@pytest.mark.parametrize("place", ["scratch", "results"])
def test_results_that_have_moved_are_not_taken_for_lost(command, study, place):
    Writer(Store(results=place), study).commit(range(8), range(5))
    shutil.move(place, "elsewhere")
    for done in command("verify", "--repair"), command("gc"), command("run", "quickstart"):
        assert (done.status, "Mount it" in done.err, Path(place).exists()) == (2, True, False)
    assert command("--results", "elsewhere", "verify").status == 0


def test_the_advised_repair_is_of_the_results_that_were_verified(command, study):
    Store().run(study)
    shutil.move("results", "elsewhere")
    next(Path("elsewhere/_segments").glob("*/c.0.0")).unlink()
    done = command("--results", "elsewhere", "verify")
    assert done.err.endswith("invstore --results elsewhere verify --repair\n")


def test_results_that_are_lost_for_good_are_abandoned_on_request_only(command, study, monkeypatch):
    Store().run(study)
    assert "nothing to abandon" in command("abandon", "--yes").err
    shutil.rmtree("results")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert (command("abandon").status, Store().progress()[0]["done"]) == (1, 40)
    assert "Forgot 40 cells" in command("abandon", "--yes").err
    assert (Store().run(study).computed, Store().verify()) == (40, [])


def test_a_removal_names_its_catalog_and_how_to_undo_it(command, study):
    Store("lab").run(study)
    err = command("--store", "lab", "remove", "study").err
    assert str(Path("lab", "catalog.db")) in err
    assert "restore can bring them back: study" in command("--store", "lab", "list").err
    assert command(*err.rpartition(": invstore ")[2].split()).status == 0
    assert command("--store", "lab", "publish", "study").out == "lab/results/study/v1.zarr\n"


def test_an_option_beats_the_environment(command, study, monkeypatch):
    for folder in "lab", "scratch":
        Store(folder).declare(study | {"name": folder})
    monkeypatch.setenv("INVSTORE_CATALOG", "lab/catalog.db")
    monkeypatch.setenv("INVSTORE_RESULTS", "lab/results")
    for words in [], ["--catalog", "scratch/catalog.db"], ["--store", "scratch"]:
        (listed,) = records(command(*words, "list", "--format", "json"))
        assert listed["name"] == ("scratch" if words else "lab")
    assert command("--store", "scratch", "gc").status == 0


def test_a_pipe_gets_utf_8_whatever_the_code_page(study, tmp_path):
    Store(tmp_path).declare(study | {"description": "β ≥ 1"})
    words = [sys.executable, "-m", "invstore", "--store", tmp_path, "list"]
    printed = subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "β ≥ 1" in printed.decode()


def test_query_gives_a_row_for_each_configuration_or_cell(command, study):
    Writer(Store(), study).commit(range(8), range(4))
    conditions = "query", "prior=gaussian", "n>=1e3", "beta=0.5,1"
    rows = list(csv.DictReader(io.StringIO(command(*conditions, "--format", "csv").out)))
    assert [(r["n"], r["radius"], r["count"]) for r in rows] == [
        ("1000", "1001.5", "4"),
        ("1000", "5001.5", "4"),
    ]
    cells = records(command(*conditions, "prior_smoothness=2", "--cells", "--format", "json"))
    assert [cell["radius"] for cell in cells] == [*(5000 + np.arange(4)), None]
    table = command(*conditions)
    assert ("prior_smoothness" in table.out, "operator=volterra" in table.err) == (True, True)
    for words in ["beta=9"], ["beta=9", "--cells"]:
        assert records(command("query", *words, "--format", "json")) == []


def test_a_dry_run_counts_and_times_without_making_a_store(command):
    (plan,) = records(
        command("run", "quickstart", "--dry-run", "--workers", "4", "--format", "json")
    )
    assert (plan["to_compute"], plan["seconds"]) == (162_000, plan["core_seconds"] / 4)
    assert plan["seconds"] > 0
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "words", ["gc", "verify", "remove a", "query a=1", "query a", "gc --grace -1"]
)
def test_bad_input_exits_2_and_writes_nothing(command, words):
    done = command(*words.split())
    assert (done.status, done.err.count("\n"), list(Path().iterdir())) == (2, 1, [])


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{password}@{address}/db",
        "postgresql://me@{address}/db?password={password}",
        "postgresql://me:a@{password}@{address}/db",
        "postgresql://me:{password}@127.0.0.1:port/db",
        "postgresql:/me:{password}@{address}/db",
        "me:{password}@{address}/db",
        "mysql://me:{password}@{address}/db",
    ],
)
def test_no_message_about_a_catalog_shows_its_password(command, url):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = url.format(password=PASSWORD, address=f"127.0.0.1:{deaf.getsockname()[1]}")
        for option in ["--catalog", "--store"][: 1 + ("://" in url)]:
            done = command(option, url, "list")
            assert done.status
            assert PASSWORD not in done.out + done.err


def test_the_hint_after_a_run_hides_the_password(command, new_database, study):
    Path("study.json").write_text(json.dumps(study))
    done = command("--catalog", new_database(), "run", "study.json")
    assert (done.status, "invstore:***@127.0.0.1" in done.err) == (0, True)
    assert not Path("catalog.db").exists()
