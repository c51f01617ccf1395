"""A store with 10⁷ cells, and one with ten times as many, which takes 10 GB of disk."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

import invstore
from benchmarks import trivial
from benchmarks.measuring import Figure, seconds


def write(folder: str, seeds: int) -> float:
    return seconds(lambda: trivial.run(folder, trivial.study(10, 10, seeds)))


def rates(folder: str) -> float:
    store = invstore.Store(folder)
    return seconds(lambda: store.open("study").invstore.rates())


def slice_overhead(folder: str) -> tuple[int, int]:
    """The bytes that one configuration's radii have, and those read for them. It needs Linux."""
    radius = invstore.Store(folder).open("study").radius
    radius[0, 0, 0].load()  # So that all imports are over.
    before = psutil.Process().io_counters().read_chars
    values = radius.sel(prior="gaussian(smoothness=1.03)", beta=1.05, n=1000).values
    return values.nbytes, psutil.Process().io_counters().read_chars - before


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        written, memory = trivial.alone(write, folder, 10**4)
        files = sum(path.is_file() for path in Path(folder).rglob("*"))
        fitted, fitting = trivial.alone(rates, folder)
        (own, read), _ = trivial.alone(slice_overhead, folder)
    yield Figure("writing and publishing 10⁷ cells", written, "s")
    yield Figure("its memory", memory, "MB", at_most=1000)
    yield Figure("its files", files, "files", at_most=500)
    yield Figure("rates()", fitted, "s")
    yield Figure("its memory", fitting, "MB", at_most=1000)
    yield Figure(f"read for a slice of {own / 1e3:.0f} kB", read / 1e3, "kB", at_most=3 * own / 1e3)
    with tempfile.TemporaryDirectory() as folder:
        more, more_memory = trivial.alone(write, folder, 10**5)
        longer, more_fitting = trivial.alone(rates, folder)
    yield Figure("writing 10⁸ cells, over 10⁷", more / written, at_most=12)
    # The allocator's peak varies by some per cent between equal runs.
    yield Figure("its memory, over that for 10⁷", more_memory / memory, at_most=1.1)
    yield Figure("rates() of 10⁸ cells, over 10⁷", longer / fitted, at_most=12)
    yield Figure("its memory", more_fitting, "MB")
