"""Every page's examples run."""

import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot

from invstore import Store
from tests.manual import PAGES, examples, follow

WITH_OWN_TEST = ("README", "storage", "clusters", "own-parts")


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p) and p not in WITH_OWN_TEST])
def test_the_examples_run(command, page):
    np.save("blur.npy", np.tri(4) / 4)
    follow(page, command)
    pyplot.close("all")


def test_the_examples_of_the_readme_run_with_a_quicker_study(command):
    follow(
        "README", command, {f"{verb} adaptation": f"{verb} quickstart" for verb in ("run", "plot")}
    )


def test_the_examples_of_storage_run_on_real_servers(command, new_database, bucket):
    places = {"postgresql://me@db.example.org/lab": new_database(), "s3://lab": bucket}
    follow("storage", command, places)


def test_the_examples_of_clusters_run_on_a_real_one(command, client):
    follow("clusters", command, {"tcp://127.0.0.1:8786": client.scheduler.address})


def test_the_parts_of_the_guide_run_reach_their_rates_and_pass_their_test(command):
    follow("own-parts", command)
    rates = Store().open("diffusion").invstore.rates()
    assert rates["predicted"].values.ravel() == pytest.approx([1 / 4, 1 / 6])
    assert (rates["verdict"] == "agrees").all()
    assert (Store().open("more")["status"] == 1).all()
    subprocess.run([sys.executable, "-c", "import test_mine as t; t.test_my_parts()"], check=True)
