"""Writes the stores that `test_releases.py` opens. Run it with the release that is to be kept.

    python write.py NAME postgresql://…/empty_database

Paths enter a store, so run it in an empty folder that has a neutral name and holds the package.
"""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import invstore

MODULE = """
import numpy as np
from invstore import parts

def simulate(rng, prior, beta, n):
    seed = rng.bit_generator.seed_seq.entropy
    assert (n, seed) != (20, 2), "this cell fails"
    return {"value": 1000 * beta + n + seed / 10, "length": len(prior)}

class Damping(parts.DiagonalOperator):
    order: float = 1.0

    def singular_values(self, k):
        return (np.pi * k) ** -self.order
"""
GAUSSIAN = {"prior": "gaussian", "beta": [0.25, 1], "n": [100, 1000], "seeds": 3}
OWN = {"beta": [1, 2], "n": [10, 20], "seeds": 4}


def notebook(rng, prior, beta, n):
    return {"value": beta / n}


def fill(store, label):
    Path("lab.py").write_text(MODULE)
    truth = {"kind": "coefficients", "values": 1 / np.arange(1, 1201) ** 2}
    for study in (
        GAUSSIAN | {"name": "revised"},
        GAUSSIAN | {"name": "revised", "seeds": [0, 1, 2, 7], "description": "More seeds"},
        GAUSSIAN | {"name": "part", "beta": 1, "operator": "lab:Damping", "truth": truth},
        {"name": "density", "model": "density", "prior": "histogram"} | OWN | {"n": 10**6},
        OWN | {"name": "model", "model": "lab:simulate", "prior": ["flat", label]},
        OWN | {"name": "notebook", "model": notebook, "prior": "flat"},
        GAUSSIAN | {"name": "removed", "beta": 3},
    ):
        store.run(study, workers=1)
    store.declare(GAUSSIAN | {"name": "pending", "seeds": 5})
    store.remove("removed")


def seen(store):
    """What the release itself reads."""
    names = store.experiments()["name"]
    cubes = {
        f"{name}/{revision}": store.open(name, revision).to_dict()
        for name in names
        for revision in store.revisions(name)["revision"]
    }
    tables = {
        "experiments": store.experiments(),
        "runs": store.runs(),
        "failures": store.failures(),
    }
    tables["timings"] = store.timings("revised")
    return {"cubes": cubes} | {name: t.to_json(date_format="iso") for name, t in tables.items()}


if __name__ == "__main__":
    archive, database = sys.argv[1:]
    platform.node = lambda: "laptop"
    for kind, catalog, label in ("sqlite", None, "long " * 600), ("postgresql", database, "short"):
        store = invstore.Store(Path("stores", kind), catalog=catalog)
        fill(store, label.strip())
        (store.path / "seen.json").write_text(json.dumps(seen(store)))
    dump = ["pg_dump", "--inserts", "--no-owner", "--file", "stores/postgresql/catalog.sql"]
    subprocess.run([*dump, database], check=True)
    shutil.copy("lab.py", "stores")
    shutil.make_archive(archive, "xztar", "stores")
