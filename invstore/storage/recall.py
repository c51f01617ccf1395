"""Stored cells as the results that were committed, for those who compare or count on them."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from invstore.seeds import Ints, spans
from invstore.storage import segments
from invstore.storage.axes import Axes, Labels, Stack
from invstore.storage.files import Files
from invstore.storage.outcomes import Result
from invstore.storage.packing import Packed
from invstore.storage.snapshot import Snapshot


def recall(
    files: Files, state: Snapshot, wanted: Mapping[int, Ints], only: str | None = None
) -> Iterator[Result]:
    """For each configuration, those of its increasing seeds that exist, in order.

    Given a variable's name, it reads `only` that. A result ends where its extent does, and
    where the axes of an array change.
    """
    extents, axis = state.extents, state.layout.seeds
    readers: dict[int, segments.Reader] = {}
    labels: dict[str, Labels] = {}
    for owner, seeds in wanted.items():
        places = axis.place(seeds)
        for i in range(*extents.configuration.searchsorted([owner, owner + 1])):
            own = seeds[slice(*places.searchsorted([extents.first[i], extents.last[i]]))]
            segment = state.segments[key := int(extents.segment[i])]
            names = [name for name in segment.variables if only in (None, name)]
            if own.size and names:
                if key not in readers:
                    readers[key] = segments.Reader(files, segment, labels)
                rows = extents.offset[i] + own
                found, (start,) = readers[key].read(names, rows[:1], rows[-1:] + 1)
                values = np.asarray(found[:, start + rows - rows[0]])
                numbers = Result(owner, own, dict(zip(names, values, strict=True)))
                yield from _with_arrays(numbers, readers[key].arrays, rows)


def _with_arrays(numbers: Result, packed: Packed, rows: Ints) -> Iterator[Result]:
    if not (names := [name for name in packed.variables if name in numbers.values]):
        yield numbers
        return
    starts, stops = np.array(spans(rows)).T
    cells = {
        name: [
            Stack(stack.axes, cell)
            for stack in itertools.chain(*packed.stacks(name, starts, stops))
            for cell in stack.values
        ]
        for name in names
    }

    def axes_of(place: int) -> dict[str, Axes]:
        return {name: own[place].axes for name, own in cells.items() if own[place].axes}

    for axes, group in itertools.groupby(range(rows.size), axes_of):
        places = list(group)
        values = {
            name: np.array([cells[name][i].values for i in places]) if name in axes else own[places]
            for name, own in numbers.values.items()
        }
        yield numbers._replace(seeds=numbers.seeds[places], values=values, axes=axes)
