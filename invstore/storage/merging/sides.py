"""Gives each incoming revision the first side with which none of its cells disagrees."""

import itertools
from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from invstore.storage.merging.comparison import disagreements
from invstore.storage.merging.holdings import FIRST, Holdings, on_side, side_of
from invstore.storage.merging.lineage import Version
from invstore.storage.revisions import UNKNOWN


class Move(NamedTuple):
    version: Version  # On its new side.
    old: int
    new: int
    reason: str | None  # Why this store's cells have pushed it to a later side.


def choose(versions: list[Version], theirs: Holdings, ours: Holdings) -> dict[int, Move]:
    """By the ids of the revisions. All of one go together, so that no cube has two sides."""

    @cache
    def against_ours(old: int, new: int) -> dict[str, str]:
        return disagreements((theirs, ours), (theirs.sides[old], ours.sides[new]))

    @cache
    def among_theirs(old: int, other: int) -> set[str]:
        return {*disagreements((theirs, theirs), (theirs.sides[old], theirs.sides[other]))}

    # What is about to join each side, by the side that it comes from.
    joining: dict[int, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    moves = {}
    for version in sorted(versions, key=_side):
        old, grid, reason = _side(version), version.grid, None
        settings = {side_of(record.identity)[0] for record in grid.settings}
        kin = settings.union(*(theirs.sides[old].codes[setting] for setting in settings))
        for new in itertools.count(FIRST):
            found, others = against_ours(old, new), joining[new].keys() - {old}
            if clashing := kin & found.keys():
                reason = reason or min(found[own] for own in clashing)
            elif not any(kin & joining[new][side] & among_theirs(old, side) for side in others):
                break
        joining[new][old] |= kin
        if new != old:
            grid = grid._replace(settings=[on_side(record, new) for record in grid.settings])
            version = replace(version, grid=grid, fingerprint=UNKNOWN)
        moves[version.row.id] = Move(version, old, new, reason if new > old else None)
    return moves


def _side(version: Version) -> int:
    return side_of(version.grid.settings[0].identity)[1]
