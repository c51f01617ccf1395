"""Random studies of one curve each, whose rates are known."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from invstore import Store

METRICS = ("radius", "error", "spread", "prediction_error")
PRIORS = ("gaussian", "gaussian_mixture", "gaussian_adaptive", "series", "galerkin")
OPERATORS = {"identity": 0, "volterra": 1, "poisson": 2, "convolution": 0.5}


def study(seed: int, is_long: bool) -> dict[str, Any]:
    """Up to n = 10¹⁴, or else from 10² to 10⁵."""
    rng = np.random.default_rng([seed, is_long])

    def one_of(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    name = one_of(*OPERATORS)
    # Rougher ones would need millions of terms.
    least = max(0.6, (1.4 if is_long else 0) - OPERATORS[name])
    beta, smoothness = rng.uniform(least, 3, 2).round(2).tolist()
    method = one_of("hierarchical", "empirical")
    kind = PRIORS[seed % len(PRIORS)]
    parameters = {
        "gaussian": {"smoothness": smoothness},
        "gaussian_mixture": {"smoothness": smoothness, "method": method},
        "gaussian_adaptive": {"method": method},
        "series": {"penalty": one_of(0.5, 1, 2)},
        "galerkin": {},
    }
    span = (10 ** one_of(4, 6, 6, 8), 10**14, one_of(7, 9, 13)) if is_long else (100, 10**5, 7)
    return {
        "name": "curve",
        "model": one_of("regression", "white_noise"),
        "operator": {"kind": name} | ({"gamma": 0.5} if name == "convolution" else {}),
        "truth": one_of("power", "power", "oscillating"),
        "prior": {"kind": kind} | parameters[kind],
        "beta": beta,
        "sigma": one_of(1, 1, 0.1),
        "n": dict(zip(("from", "to", "points"), span, strict=True)),
        "seeds": one_of(50, 100, 200),
    }


def cubes(first: int, is_long: bool) -> Iterator[xr.Dataset]:
    """The cells of one study after another, from this seed on."""
    for seed in range(first, 2**31):
        with tempfile.TemporaryDirectory() as folder:
            Store(folder).run(study(seed, is_long), workers=1, progress=False)
            yield Store(folder).open("curve").compute()
