"""What a cell costs under each adaptive prior, against a Gaussian cell, on the flagship's grid."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.flagship import DECLARATION, SEEDS
from benchmarks.measuring import Figure, engine_seconds

# Each with its bound, and with fewer seeds where a cell is slow.
PRIORS: dict[str, tuple[dict[str, Any], float | None, int]] = {
    "Gaussian series": ({"kind": "series"}, 10, SEEDS),
    "mixture": ({"kind": "gaussian_mixture", "smoothness": 2}, 30, SEEDS),
    "Laplace series": ({"kind": "series", "coefficients": "laplace"}, 300, 200),
    "adaptive smoothness": ({"kind": "gaussian_adaptive"}, None, 500),
    "empirical scale": ({"kind": "gaussian_mixture", "method": "empirical"}, None, SEEDS),
}


def measure() -> Iterator[Figure]:
    cell = partial(_cell_seconds, DECLARATION)
    with threadpool_limits(1):
        gaussian = min(cell(DECLARATION["prior"], SEEDS) for _ in range(3))
        yield Figure("a Gaussian cell", 1e6 * gaussian, "µs")
        for name, (prior, bound, seeds) in PRIORS.items():
            yield Figure(f"{name}, over that", cell(prior, seeds) / gaussian, at_most=bound)


def _cell_seconds(study: dict[str, Any], prior: dict[str, Any], seeds: int) -> float:
    seconds, cells = engine_seconds(study | {"prior": prior, "seeds": seeds})
    return seconds / cells
