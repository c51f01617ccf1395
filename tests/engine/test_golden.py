"""Stores keep cells by their identity, so one identity must always give the same numbers.

After a change that moves them, raise the `version` of the part, or `setting.VERSION`. Then record
the new identities with `python -m tests.engine.test_golden`, which never changes a known one.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.solver import Engine

FILE = Path(__file__).parents[1] / "reference" / "golden.json"
BASE = {"prior": {"kind": "gaussian", "smoothness": 2}, "beta": 2, "n": 400, "seeds": 1}
MIXTURES, LAWS = ("gaussian_mixture", "gaussian_adaptive"), ("gaussian", "laplace", "student")
BASES = ("fourier", "wavelet", "legendre", "chebyshev")
CASES = [
    {"model": "white_noise"},
    *({"operator": kind} for kind in ("identity", "volterra", "poisson", "heat", "convolution")),
    *({"operator": kind, "sigma": 10} for kind in ("abel", "radon")),
    *({"design": kind} for kind in ("gauss", "random")),
    *({"truth": kind} for kind in ("oscillating", "lacunary")),
    *({"norm": kind} for kind in ("sobolev", "empirical", "point")),
    *({"prior": {"kind": k, "method": m}} for k in MIXTURES for m in ("hierarchical", "empirical")),
    *({"prior": {"kind": "series", "coefficients": law}} for law in LAWS),
    *({"prior": BASE["prior"] | {"basis": kind}} for kind in BASES),
    {"prior": "galerkin"},
]


def computed(case):
    (record,) = expand(parse(BASE | case)).settings
    metrics = Engine().prepare(record.plain, BASE["n"])(np.arange(1))
    return record.identity, {name: float(f"{own[0]:.8g}") for name, own in metrics.items()}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_an_identity_keeps_its_numbers(case):
    identity, metrics = computed(case)
    assert metrics == pytest.approx(json.loads(FILE.read_text())[identity], rel=1e-5)


if __name__ == "__main__":
    known = json.loads(FILE.read_text())
    lines = (f' "{key}": {json.dumps(known.get(key, own))}' for key, own in map(computed, CASES))
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
