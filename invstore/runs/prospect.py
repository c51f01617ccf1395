"""An experiment beside what the store has of it, whether or not it has been declared."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial

from invstore.declaration.experiment import Experiment
from invstore.declaration.grid import expand
from invstore.declaration.library import Library
from invstore.declaration.versions import versions
from invstore.engine.solver import Engine
from invstore.execution.backlog import Backlog
from invstore.execution.blocks import Kit
from invstore.execution.own import OwnEngine
from invstore.seeds import Seeds, Span
from invstore.storage import configurations, revisions, snapshot
from invstore.storage.catalog import Catalog
from invstore.storage.outcomes import Configuration
from invstore.storage.snapshot import Snapshot


class Prospect:
    def __init__(self, catalog: Catalog, experiment: Experiment) -> None:
        self._catalog, self.experiment = catalog, experiment
        with catalog.read() as connection:
            newest = revisions.lookup(connection, experiment.name)
        # It is the newest revision already, or else it has a grid to declare.
        is_current = newest and newest.fingerprint == experiment.fingerprint
        self.revision = newest if is_current else None
        self.grid = None if is_current else expand(experiment)
        self._foreseen: Mapping[int, Configuration] = {}

    @cached_property
    def state(self) -> Snapshot:
        with self._catalog.read() as connection:
            if self.revision:
                return snapshot.take(connection, self.revision)
            assert self.grid
            state, self._foreseen = snapshot.foresee(connection, self.grid)
            return state

    def configurations(self, ids: Sequence[int]) -> Mapping[int, Configuration]:
        """With those that are foreseen, and have no row yet."""
        with self._catalog.read() as connection:
            stored = configurations.with_ids(connection, [own for own in ids if own > 0])
        return {own: stored.get(own) or self._foreseen[own] for own in ids}

    def backlog(self, missing: Iterable[tuple[int, list[Span]]], seeds: Seeds) -> Backlog:
        gaps = {own: spans for own, spans in missing if spans}
        needed = self.configurations(list(gaps)) if gaps else {}
        return Backlog(((needed[own], spans) for own, spans in gaps.items()), seeds)

    def kit(self, timeout: float | None) -> Kit:
        """The code is the experiment's, whose line numbers may be newer than the stored ones."""
        with self._catalog.read() as connection:
            attached = revisions.attached(connection, self.revision) if self.revision else {}
        arrays = Library.stored(self.grid.attachments if self.grid else attached).packed
        library = Library(self.experiment.code, arrays)
        if self.experiment.has_own_model:
            return Kit(partial(OwnEngine, library), library, versions, timeout)
        return Kit(Engine, library, versions, timeout)
