"""Stored cells as the results that were committed, for those who compare or count on them."""

from collections.abc import Iterator, Mapping

import numpy as np

from invstore.seeds import Ints
from invstore.storage import segments
from invstore.storage.files import Files
from invstore.storage.outcomes import Result
from invstore.storage.snapshot import Snapshot


def recall(files: Files, state: Snapshot, wanted: Mapping[int, Ints]) -> Iterator[Result]:
    """For each configuration, those of its increasing seeds that exist, extent by extent."""
    extents, axis = state.extents, state.layout.seeds
    readers: dict[int, segments.Reader] = {}
    for owner, seeds in wanted.items():
        places = axis.place(seeds)
        for i in range(*extents.configuration.searchsorted([owner, owner + 1])):
            own = seeds[slice(*places.searchsorted([extents.first[i], extents.last[i]]))]
            if own.size:
                segment, rows = (
                    state.segments[key := int(extents.segment[i])],
                    extents.offset[i] + own,
                )
                reader = readers[key] = readers.get(key) or segments.Reader(files, segment)
                found, (start,) = reader.read(segment.variables, rows[:1], rows[-1:] + 1)
                values = np.asarray(found[:, start + rows - rows[0]])
                yield Result(owner, own, dict(zip(segment.variables, values, strict=True)))
