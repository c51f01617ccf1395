"""The limit of the coverage against the share of seeds that are covered at a large n."""

import pytest

from invstore.theory import coverage
from tests.engine.cells import compute, setting


def gaussian(smoothness=1, **more):
    return {"prior": {"kind": "gaussian", "smoothness": smoothness, **more}}


@pytest.mark.parametrize(
    "keys",
    [
        gaussian(0.5),
        gaussian(2),
        gaussian(scale=2),
        gaussian(scale=0.5),
        gaussian(scale=0.85) | {"truth": "oscillating"},
        gaussian() | {"level": 0.8},
        gaussian() | {"level": 0.6, "norm": "point", "beta": 3},
        gaussian(2) | {"norm": {"kind": "point", "at": 0}},
        gaussian() | {"operator": "heat", "beta": 2},
        gaussian(2) | {"operator": "heat"},
        gaussian(scale_exponent=-0.3) | {"operator": "heat", "beta": 2},
        {"prior": "series"},
    ],
)
def test_the_share_that_is_covered_tends_to_the_limit(keys):
    keys = {"model": "white_noise", "operator": "volterra"} | keys
    limit = coverage.limit(setting(**keys))
    covered = compute(n=1e13, seeds=20 if limit in (0, 1) else 4000, **keys)["covered"]
    assert covered.mean() == pytest.approx(limit, abs=0.015)


@pytest.mark.parametrize(
    "keys",
    [
        gaussian(2) | {"norm": "point"},
        gaussian() | {"truth": "lacunary"},
        gaussian() | {"operator": "abel"},
        gaussian() | {"model": "density"},
        {"prior": "gaussian_mixture"},
        {"prior": "galerkin"},
    ],
)
def test_a_limit_that_unknown_constants_decide_is_not_given(keys):
    assert coverage.limit(setting(**keys)) is None
