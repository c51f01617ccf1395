"""Two workers against one, as whole processes, on the flagship grid with more seeds."""

from collections.abc import Iterator

from benchmarks.flagship import DECLARATION
from benchmarks.measuring import Figure, command_seconds

STUDY = DECLARATION | {"seeds": 50_000}


def measure() -> Iterator[Figure]:
    one, two = (command_seconds("run", "study.json", "--workers", w, study=STUDY) for w in "12")
    yield Figure("one worker", one, "s", at_least=10)
    yield Figure("two workers", two, "s")
    yield Figure("the speed of two over that of one", one / two, at_least=1.7)
