"""A store with 50,000 configurations, and one with ten times as many."""

import tempfile
from collections.abc import Iterator

from benchmarks import trivial
from benchmarks.measuring import Figure, seconds
from invstore import Store

_LIMITS = {"a selective query": 0.01, "open": 0.5, "a run with nothing to do": 0.5}


def times(priors: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        first = seconds(lambda: trivial.run(folder, trivial.study(priors, 100, 10)))
        filters = {"operator": "volterra", "prior_smoothness": [1, 1.2], "beta": 1.5}
        assert store.query(**filters, n=slice(1e6, None)).radius.count() == 2 * 5 * 10
        return {
            "the first run": first,
            "a selective query": seconds(lambda: store.query(**filters, n=slice(1e6, None)), 51),
            "open": seconds(lambda: store.open("study"), 3),
            "a run with nothing to do": seconds(lambda: store.run("study"), 3),
        }


def measure() -> Iterator[Figure]:
    small, large = (trivial.alone(times, priors)[0] for priors in (50, 500))
    for what, taken in small.items():
        yield Figure(f"{what}, at 50,000", taken, "s", at_most=_LIMITS.get(what))
        yield Figure("at 500,000, over that", large[what] / taken, at_most=12)
