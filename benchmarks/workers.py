"""Two workers against one, as whole processes, on the flagship grid with more seeds."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.flagship import DECLARATION
from benchmarks.measuring import Figure, command_seconds


def ceiling() -> float:
    """Two cores that share a cache or a clock are less than twice one, whatever runs on them."""

    def run(_: int = 0) -> float:
        study = DECLARATION | {"seeds": 30_000}
        return command_seconds("run", "study.json", "--workers", "1", study=study)

    alone = run()
    with ThreadPoolExecutor(2) as threads:
        return 2 * alone / max(threads.map(run, range(2)))


def measure() -> Iterator[Figure]:
    """Starting the workers takes a few seconds, so the gain depends on the length of the run."""
    mixture = {"prior": {"kind": "gaussian_mixture", "smoothness": 2}, "seeds": 24_000}
    studies = {"50,000 seeds": {"seeds": 50_000}, "200,000 seeds": {"seeds": 200_000}}
    for name, changes in (studies | {"a mixture, 24,000 seeds": mixture}).items():
        study = DECLARATION | changes
        one, two = (command_seconds("run", "study.json", "--workers", w, study=study) for w in "12")
        yield Figure(f"one worker, {name}", one, "s", at_least=10)
        yield Figure("the speed of two over that of one", one / two, at_least=1.7)
    yield Figure("the machine's own gain from two separate runs at once", ceiling())
