"""Chooses the few stored cells that are computed again before any is reused."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from invstore.seeds import Ints
from invstore.storage.snapshot import Snapshot

# They may take this share of the time that is left to compute, or at least so many seconds.
_SHARE, _SECONDS = 0.01, 0.5
_LOOKED_AT = 2000  # Extents.
_LEAST, _MOST = 4, 200  # Cells, if they are quick. In between it is one in twenty.
_THOROUGH = 1000


class Stretch(NamedTuple):
    """Stored cells of one configuration and one run, by their places on the seed axis."""

    configuration: int
    first: int
    last: int
    run: int


def stretches(state: Snapshot) -> list[Stretch]:
    """Of results and of cells that are not applicable: all, or some of each run, evenly spread."""
    both = np.hstack([[*own[:3], own.run] for own in (state.extents, state.excluded)])
    spread = np.random.default_rng(0).permutation(both.shape[1])[:_LOOKED_AT]
    chosen = np.union1d(spread, np.unique(both[3], return_index=True)[1])
    return [Stretch(*row) for row in both.T[chosen].tolist()]


def sample(
    state: Snapshot,
    found: list[Stretch],
    costs: Mapping[int, float],
    owners: Mapping[int, frozenset[str]],
    is_thorough: bool = False,
) -> dict[int, Ints]:
    """Places on the seed axis for some configurations, the cheapest first.

    It has a cell of each piece of code. As far as time allows, it also has one for each value of
    each key and for each run, and then more.
    """
    flat = state.configurations.ravel()
    points = np.unique(flat, return_index=True)[1]
    to_do = state.counts.pending * float(np.mean([*costs.values()] or [0]))
    left, chosen = max(_SECONDS, _SHARE * to_do), defaultdict[int, set[int]](set)
    found = sorted(found, key=lambda own: costs.get(own.configuration, 0))

    def take(own: Stretch, place: int) -> None:
        nonlocal left
        chosen[own.configuration].add(place)
        left -= costs.get(own.configuration, 0)

    met = set[object]()
    for own in found:
        point = points[state.distinct.searchsorted(own.configuration)]
        traits = {*enumerate(np.unravel_index(point, state.configurations.shape)), own.run}
        # A cell that is not applicable says little about the numbers of the others.
        code = {(key, own.configuration in costs) for key in owners[own.configuration]}
        if code - met or (traits - met and costs.get(own.configuration, 0) <= left):
            met |= traits | code
            take(own, own.first)
    wanted = _THOROUGH if is_thorough else int(np.clip(state.extents.cells // 20, _LEAST, _MOST))
    wanted -= sum(map(len, chosen.values()))
    # From both ends of each stretch, so that the cells do not come in the order of their run.
    for offset in range(1, _THOROUGH):
        for own in found:
            if wanted <= 0 or costs.get(own.configuration, 0) > left:
                break
            place = own.last - 1 - offset // 2 if offset % 2 else own.first + offset // 2 - 1
            if own.first <= place < own.last and place not in chosen[own.configuration]:
                take(own, place)
                wanted -= 1
        found = [own for own in found if offset <= own.last - own.first]
    return {own: np.array(sorted(places)) for own, places in chosen.items() if places}
