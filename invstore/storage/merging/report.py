"""What a merge has done, as data and as text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from invstore.storage.merging.lineage import Placed


class Clash(NamedTuple):
    name: str  # In the other store.
    reason: str
    kept_as: str  # The name here.
    revisions: tuple[int, ...]  # Here, those whose cells are kept apart from this store's own.

    def __str__(self) -> str:
        numbers = ", ".join(map(str, self.revisions))
        which = f"revision{'s' * (len(self.revisions) > 1)} {numbers}"
        apart = f", and the cells of its {which} are kept apart from yours" * bool(numbers)
        return (
            f"{self.name} clashes: {self.reason}. The other store's is {self.kept_as} here{apart}."
        )


@dataclass(kw_only=True)
class Merged:
    """What came in. A clash is listed each time, also if an earlier merge has settled it."""

    source: str
    revisions: dict[str, int] = field(default_factory=dict)  # By the experiments' names here.
    runs: int = 0
    cells: int = 0
    failures: int = 0  # In cells, with those that the model called not applicable.
    clashes: list[Clash] = field(default_factory=list)

    def __str__(self) -> str:
        counts = [
            *(f"{_counted(count, 'revision')} of {name}" for name, count in self.revisions.items()),
            *[_counted(self.runs, "run")] * bool(self.runs),
            *[_counted(self.cells, "cell")] * bool(self.cells),
            *[f"{_counted(self.failures, 'cell')} without a result"] * bool(self.failures),
        ]
        summary = f"From {self.source}: {', '.join(counts) or 'nothing new'}."
        return "\n".join([summary, *map(str, self.clashes)])


def clash_of(name: str, placed: Placed, reasons: list[str | None]) -> list[Clash]:
    """That of an experiment, if it has one. Each of its revisions may have a reason."""
    apart = {number: why for number, why in zip(placed.numbers, reasons, strict=True) if why}
    if not apart and placed.name == name:
        return []
    reason = apart[max(apart)] if apart else "the name stands for another experiment here"
    return [Clash(name, reason, placed.name, tuple(sorted(apart)))]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
