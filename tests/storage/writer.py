"""Commits known numbers, without an engine."""

import numpy as np

from invstore.storage import snapshot
from invstore.storage.commits import Run
from invstore.storage.outcomes import Failure, Result
from invstore.storage.publishing import publish


class Writer:
    """Writes by a point's place in the flattened grid. A cell's radius is 1000·place + seed."""

    def __init__(self, store, text):
        self.store, self.revision = store, store.declare(text)
        self.ids = self.snapshot().configurations.ravel().tolist()
        self.run = Run(store._site, self.revision, {})

    def snapshot(self):
        return snapshot.named(self.store._catalog, self.revision.name, self.revision.revision)[1]

    def commit(self, places, seeds):
        seeds = np.array(seeds)
        values = {place: {"radius": 1000.0 * place + seeds} for place in places}
        return self.run.commit([Result(self.ids[p], seeds, values[p], 1.0) for p in places])

    def fail(self, place, seeds, reason="reason"):
        self.run.commit([Failure(self.ids[place], np.array(seeds), reason, "traceback")])

    def publish(self):
        return publish(self.store._site, self.revision, self.snapshot())


def known(places=8, seeds=5):
    """What a writer stores, as an array over (place, seed)."""
    return 1000.0 * np.arange(places)[:, None] + np.arange(seeds)


def radii(cube):
    return cube.radius.values.reshape(-1, cube.sizes["seed"])
