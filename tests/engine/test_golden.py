"""A stored number may change only together with the identity under which it is stored.

These values are the engine's own, and guard against change, not error. After raising a part's
`version`, or the engine's VERSION, run this module to record the new identities.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.setting import KINDS, inner_roles
from invstore.engine.solver import Engine

FILE = Path(__file__).with_name("golden.json")
SMOOTH = {"kind": "gaussian", "smoothness": 2}
FRAME = {"prior": SMOOTH, "beta": 2, "n": 64, "seeds": 1}
CELLS = [
    *({"operator": kind} for kind in KINDS["operator"] if kind != "matrix"),
    {"operator": {"kind": "matrix", "values": [[1, 0.5], [0, 1]]}},
    {"model": "white_noise", "truth": "oscillating"},
    {"design": "gauss", "truth": "lacunary", "norm": "design"},
    {"design": "random", "norm": "empirical"},
    {"design": {"kind": "points", "x": [i / 63 for i in range(64)]}, "norm": "point"},
    {"truth": {"kind": "coefficients", "values": [1, -1]}, "norm": "sobolev"},
    *({"prior": SMOOTH | {"basis": kind}} for kind in inner_roles()["basis"]),
    *({"prior": kind} for kind in ("gaussian_mixture", "gaussian_adaptive", "galerkin")),
    *({"prior": {"kind": "series", "coefficients": k}} for k in inner_roles()["coefficients"]),
    {"norm": "sup"},
    {"model": "density", "prior": "histogram", "norm": "l1"},
    {"model": "density", "prior": "kernel_mixture", "norm": "hellinger", "level": 0.5},
    {"model": "binary"},
]


def record(keys):
    return expand(parse(FRAME | keys)).settings[0]


def is_drawn(keys):
    return keys.get("model") in ("density", "binary") or keys.get("norm") == "sup"


def numbers(keys):
    """Every variable on each seed, by the size."""
    is_listed = isinstance(keys.get("design"), dict)
    sizes = [64] if is_drawn(keys) or is_listed else [64, 4096 if "design" in keys else 2**20]
    plain, seeds = record(keys).plain, np.arange(1 if is_drawn(keys) else 3)
    found = {n: Engine().prepare(plain, n)(seeds) for n in sizes}
    return {
        f"{name} at {n}": [float(f"{value:.7g}") for value in values]
        for n, variables in found.items()
        for name, values in variables.items()
        if name != "ess"
    }


@pytest.mark.parametrize("keys", CELLS, ids=lambda keys: str(keys)[:70])
def test_an_identity_keeps_its_numbers(keys):
    golden = json.loads(FILE.read_text())
    assert record(keys).identity in golden, "run python -m tests.engine.test_golden"
    # Rounding sends a Markov chain down another path on another processor.
    tolerance = 0.05 if is_drawn(keys) else 1e-4
    pinned = golden[record(keys).identity].items()
    expected = {name: pytest.approx(own, rel=tolerance) for name, own in pinned}
    assert numbers(keys) == expected, "raise the version of what changed"


def test_every_part_has_a_golden_cell():
    used = {pair for keys in CELLS for pair in record(keys).parameters.items()}
    roles = KINDS | {f"prior_{name}": role for name, role in inner_roles().items()}
    assert {(name, kind) for name, role in roles.items() for kind in role} <= used


if __name__ == "__main__":
    known = json.loads(FILE.read_text())
    cells = {record(keys).identity: keys for keys in CELLS}
    lines = (f' "{key}": {json.dumps(known.get(key) or numbers(cells[key]))}' for key in cells)
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
