"""Two workers against one, as whole processes, on the flagship grid with more seeds."""

from collections.abc import Iterator

from benchmarks.flagship import DECLARATION
from benchmarks.measuring import Figure, command_seconds


def measure() -> Iterator[Figure]:
    """Starting the workers takes a few seconds, so the gain depends on the length of the run."""
    for seeds in 50_000, 200_000:
        study = DECLARATION | {"seeds": seeds}
        one, two = (command_seconds("run", "study.json", "--workers", w, study=study) for w in "12")
        yield Figure(f"one worker, {seeds:,} seeds", one, "s", at_least=10)
        yield Figure("the speed of two over that of one", one / two, at_least=1.7)
