"""Brings another store's experiments, runs and cells into this one.

A merge compares first, then adds revisions, runs, cells and failures, in that order. So `gc` never
meets a cell without its revision. Each step adds only what is missing, and no step changes what
the comparison finds. A merge that was cut short therefore ends as it would have, if it is repeated.
"""

from functools import partial

from invstore.errors import DamageError, InputError, NotFoundError
from invstore.storage import revisions, segments
from invstore.storage.addresses import Address, local
from invstore.storage.merging import copying, holdings, lineage, sides
from invstore.storage.merging.report import Merged, clash_of
from invstore.storage.ownership import Claim
from invstore.storage.site import Site
from invstore.storage.waiting import patiently


def site_at(address: Address, results: Address | None) -> Site:
    """The store in a folder, or that of a catalog, which remembers where its results are."""
    path = local(address)
    if path and not path.is_file():
        return Site(path, results=results, read_only=True)
    return Site(path.parent if path else ".", address, results, read_only=True)


def merge(site: Site, other: Site) -> Merged:
    if not other.catalog.exists:
        raise NotFoundError(f"there is no catalog at {other.catalog}.")
    if _address(site) == _address(other):
        raise InputError(f"{other.catalog} is this very store. Name another one to merge into it.")
    with other.catalog.read() as connection:
        other.mounted(connection)
    with site.catalog.write() as connection:
        claim = site.claim(connection)
    merged = Merged(source=str(other.catalog))
    while not patiently(partial(_attempt, claim, other, merged)):
        pass
    return merged


def _attempt(claim: Claim, other: Site, merged: Merged) -> bool:
    """Returns False if a run or a `gc` has changed what was compared."""
    with other.catalog.read() as connection:
        theirs = holdings.read(connection, other.mounted(connection))
        names = revisions.names(connection)
        experiments = [lineage.read(connection, name) for name in names]
    with claim.catalog.read() as connection:
        ours = holdings.read(connection, claim.files)
    # A query prefers what was declared last, so they keep their order.
    experiments.sort(key=lambda versions: versions[-1].row.id)
    try:
        moves = sides.choose([v for versions in experiments for v in versions], theirs, ours)
        places, merged.clashes = {}, []
        for versions in experiments:
            with claim.write() as connection:
                placed = lineage.place(connection, [moves[v.row.id].version for v in versions])
            if placed.added:
                merged.revisions[placed.name] = merged.revisions.get(placed.name, 0) + placed.added
            name, reasons = versions[0].name, [moves[v.row.id].reason for v in versions]
            merged.clashes += clash_of(name, placed, reasons)
            for version, number in zip(versions, placed.numbers, strict=True):
                places[name, version.row.number] = placed.name, number
        return copying.copy(claim, theirs, ours, list(moves.values()), places, merged)
    except DamageError as damage:
        for catalog, held in (other.catalog, theirs), (claim.catalog, ours):
            with catalog.read() as connection:
                retired = held.segments.keys() - segments.used(connection).keys()
            if any(held.segments[own].name in damage.file for own in retired):
                return False
        raise


def _address(site: Site) -> object:
    return site.catalog.path.resolve() if site.catalog.path else str(site.catalog)
