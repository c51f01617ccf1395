"""The rounds in which seeds are added to each configuration until its mean is precise enough.

How many it gets depends only on the values of its first seeds. So the outcome is the same on any
workers, after any interruption, and whatever further seeds the store may hold.
"""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np

from invstore.declaration.precision import Precision
from invstore.errors import InputError, suggestion
from invstore.seeds import Ints, Seeds, Span, gaps
from invstore.storage import snapshot
from invstore.storage.recall import recall
from invstore.storage.revisions import Revision, set_quotas
from invstore.storage.site import Site
from invstore.storage.snapshot import Snapshot
from invstore.storage.waiting import patiently

_log = logging.getLogger("invstore")


def rounds(
    site: Site, revision: Revision, precision: Precision
) -> Iterator[list[tuple[int, list[Span]]]]:
    """The cells that each round lacks, which are to be computed before the next is asked for."""

    def look(seeds: Seeds | None = None) -> Snapshot:
        with site.catalog.read() as connection:
            return snapshot.take(connection, revision, seeds)

    stored, state = look(), look(Seeds(precision.most))
    owners, saved = state.distinct, stored.seeds_of(stored.distinct)
    quotas, tried = np.full(owners.size, precision.least), np.zeros(owners.size, int)
    imprecise = set[int]()
    while (is_open := tried < quotas).any():
        # A cell that has failed is tried once in a run.
        before = dict(zip(owners.tolist(), tried.tolist(), strict=True))
        missing = [
            (own, [rest for span in spans for rest in gaps(span, [(0, before[own])])])
            for own, spans in state.within(quotas).missing()
        ]
        if any(spans for _, spans in missing):
            saved = _saved(site, revision, owners, saved, np.maximum(saved, quotas))
            yield missing
            state = patiently(lambda: look(Seeds(precision.most)))
        tried = quotas.copy()
        for place in np.flatnonzero(is_open).tolist():
            seeds = int(quotas[place])
            needed = patiently(partial(_needed, site, state, precision, int(owners[place]), seeds))
            quotas[place] = precision.after(seeds, needed)
            if needed > precision.most == seeds:
                imprecise.add(place)
        if state.extents.cells and precision.metric not in state.variables:
            hint = suggestion(precision.metric, state.variables)
            raise InputError(f"seeds.metric cannot be {precision.metric}: no cell has it. {hint}")
    _saved(site, revision, owners, saved, quotas)
    if imprecise:
        _log.warning(
            "%s: %s of %s configurations have not reached the precision with %s seeds, which is "
            "seeds.most. A mean near zero never does.",
            revision.name,
            *(f"{count:,}" for count in (len(imprecise), owners.size, precision.most)),
        )


def _needed(site: Site, state: Snapshot, precision: Precision, owner: int, seeds: int) -> float:
    with site.catalog.read() as connection:
        files = site.files(connection)
    results = recall(files, state, {owner: np.arange(seeds)}, only=precision.metric)
    parts = [own.values[precision.metric] for own in results]
    rank = max((part.ndim for part in parts), default=1)
    parts = [part for part in parts if part.ndim == rank] or [np.empty(0)]
    shape = np.max([part.shape for part in parts], axis=0)
    padding = ([(0, 0), *((0, n) for n in (shape - part.shape)[1:])] for part in parts)
    padded = (np.pad(p, w, constant_values=np.nan) for p, w in zip(parts, padding, strict=True))
    return precision.needed(np.concatenate(list(padded)), seeds)


def _saved(site: Site, revision: Revision, owners: Ints, old: Ints, new: Ints) -> Ints:
    def save() -> None:
        with site.catalog.write() as connection:
            set_quotas(connection, revision.id, seeds)

    seeds = dict(zip(owners.tolist(), new.tolist(), strict=True))
    if (old != new).any():
        patiently(save)
    return new.copy()
