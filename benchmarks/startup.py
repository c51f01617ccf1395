"""How long a newcomer waits."""

from collections.abc import Iterator

from benchmarks.measuring import Figure, command_seconds


def measure() -> Iterator[Figure]:
    yield Figure("invstore --help", command_seconds("--help", repeats=5), "s", at_most=0.3)
    quickstart = command_seconds("run", "quickstart", repeats=3)
    yield Figure("invstore run quickstart", quickstart, "s", at_most=10)
