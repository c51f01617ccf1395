"""The engine against values that were computed by brute force in observation space."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.engine.cells import compute

REFERENCE = Path(__file__).parents[1] / "reference"


def rows(name):
    content = json.loads((REFERENCE / f"{name}.json").read_text())
    return [pytest.param(row["cell"], row["expected"], id=str(i)) for i, row in enumerate(content)]


@pytest.mark.parametrize(("cell", "expected"), rows("gaussian"))
def test_gaussian_cells_match_the_reference(cell, expected):
    seeds = 2000
    got = compute(seeds=seeds, **cell)
    assert got["spread"] == pytest.approx(expected["spread"], rel=1e-4)
    assert got["credible_radius"] == pytest.approx(expected["credible_radius"], rel=1e-4)
    squares, coverage = got["error"] ** 2, expected["coverage"]
    margin = 4 * squares.std() / np.sqrt(seeds) + 1e-4 * squares.mean()
    assert squares.mean() == pytest.approx(expected["mean_squared_error"], abs=margin)
    margin = 4 * np.sqrt(coverage * (1 - coverage) / seeds) + 1 / seeds
    assert got["covered"].mean() == pytest.approx(coverage, abs=margin)


@pytest.mark.parametrize(("cell", "expected"), rows("adaptive"))
def test_adaptive_cells_match_the_reference(cell, expected):
    seeds = 300 if "laplace" in str(cell) else 4000
    got = compute(seeds=seeds, **cell)
    for name, reference in expected.items():
        margin = 4 * np.hypot(reference["standard_error"], got[name].std() / np.sqrt(seeds))
        assert got[name].mean() == pytest.approx(reference["mean"], abs=margin), name
