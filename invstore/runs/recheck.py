"""Whether the stored cells of a user's code are still what that code gives."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from invstore.declaration.library import Library
from invstore.declaration.values import digest
from invstore.errors import InvstoreError
from invstore.execution.driver import Driver
from invstore.execution.inspection import Inspector
from invstore.execution.repeats import ROUNDING, differing, unsteady_in
from invstore.execution.usage import content_of, located, version_of
from invstore.runs.prospect import Prospect
from invstore.runs.sample import sample, stretches
from invstore.seeds import Ints, spans
from invstore.storage import history, revisions, snapshot
from invstore.storage.files import Files
from invstore.storage.outcomes import Failure, Outcome, Result
from invstore.storage.recall import recall
from invstore.storage.site import Site
from invstore.storage.snapshot import Snapshot

type Cell = tuple[int, int]  # A configuration and a seed.
type Record = Mapping[str, Any]  # What one run's code used.

_COSTLY_SECONDS = 5  # With nothing to do and nothing changed, such a cell is not computed again.
_ENGINE_ROUNDING = 1e-6  # It depends on the batch, whereas a user's model gets one seed at a time.
_UNMET = {"whether it is applicable": 1}

_log = logging.getLogger("invstore")


class Recheck:
    """Its answers say, for each key whose cells are stale, why."""

    def __init__(
        self, site: Site, prospect: Prospect, usages: Mapping[str, Mapping[int, Record]]
    ) -> None:
        self._site, self._prospect, self._usages = site, prospect, usages
        experiment = prospect.experiment
        self._library = Library(experiment.models or experiment.code)
        self._look_at(prospect.state)
        self.stocked = {key for keys in self._owners.values() for key in keys}  # Those with cells.
        if not self.stocked and (elsewhere := self._last_run()):
            # None is reused, but a query would put them beside the new ones.
            self._look_at(elsewhere)
        self.unsteady = {
            name
            for key in self._library.code
            for own in usages.get(key, {}).values()
            for name in own["unsteady"]
        }

    def _look_at(self, state: Snapshot) -> None:
        found, keys = stretches(state), self._library.code.keys()
        needed = self._prospect.configurations(sorted({own.configuration for own in found}))
        self._owners = {own: self._library.owners(c.setting) & keys for own, c in needed.items()}
        self._state, self._found = state, [own for own in found if self._owners[own.configuration]]

    def _last_run(self) -> Snapshot | None:
        """The cells of the revision that last ran under one of these keys."""
        runs = {
            run: own for key in self._library.code for run, own in self._usages.get(key, {}).items()
        }
        with self._site.catalog.read() as connection:
            revision = revisions.lookup(connection, *runs[max(runs)]["of"]) if runs else None
            return snapshot.take(connection, revision) if revision else None

    def records(self, key: str) -> list[Record]:
        """Of the runs behind its cells here, or of all its runs if it has no cell here.

        A run that has kept cells across a change speaks for the runs that it lists.
        """
        usages, state = self._usages.get(key, {}), self._prospect.state
        runs = {*state.extents.run.tolist(), *state.excluded.run.tolist()}
        behind = {
            own["token"] for run, own in usages.items() if run in runs or key not in self.stocked
        }
        records = [
            own for own in usages.values() if not behind.isdisjoint([own["token"], *own["kept"]])
        ]
        spoken_for = {token for own in records for token in own["kept"]}
        return [own for own in records if own["token"] not in spoken_for]

    def content(self, name: str) -> str | None:
        return content_of(located(name, self._library.root))

    def by_files(self, content: Callable[[str], str | None] | None = None) -> dict[str, str]:
        """A file that cannot be seen from here may still be what a worker reads."""
        now, stale = cache(content or self.content), {}
        for key in self._library.code:
            pairs = {pair for own in self.records(key) for pair in own["files"].items()}
            if changed := sorted({path for path, then in pairs if now(path) not in (None, then)}):
                more = f" and {len(changed) - 1:,} more files have" if changed[1:] else " has"
                stale[key] = f"{changed[0]}{more} changed"
        return stale

    def by_cells(self, driver: Callable[[], Driver], trusts_files: bool = True) -> dict[str, str]:
        """Computes a few of them again."""
        state = self._state
        with self._site.catalog.read() as connection:
            files = self._site.files(connection)
            costs = history.costs(connection, sorted({own.configuration for own in self._found}))
        is_idle = not (self.stocked and (state.counts.pending or state.counts.failed))
        is_costly = min(costs.values(), default=0) > _COSTLY_SECONDS
        is_needless = (
            is_costly and is_idle and (not self.stocked or (trusts_files and self._is_all_known()))
        )
        if not self._found or is_needless:
            return {}
        places = sample(state, self._found, costs, self._owners)
        stored = _stored(files, state, places)
        # Most cells of a coverage or a power stay 0 or 1 whatever has changed.
        if any(
            np.isin(v, (0, 1)).all()
            for own in stored.values()
            if own is not _UNMET
            for v in own.values()
        ):
            places = sample(state, self._found, costs, self._owners, is_thorough=True)
            stored = _stored(files, state, places)
        inspector = Inspector(unsteady=self.unsteady, has_result=True)

        def computed(owners: set[int]) -> list[Outcome]:
            ledger = _Basket()
            backlog = self._prospect.backlog(
                ((own, spans(places[own])) for own in owners), state.layout.seeds
            )
            driver().execute(backlog, ledger, inspector=inspector)
            return ledger.outcomes

        now = _cells(outcomes := computed(set(places)))
        read = inspector.record()["files"]
        if trusts_files and (stale := self._by_news(read) | self.by_files(read.get)):
            return stale
        if self.stocked and not now:
            self._unchecked(next(own for own in outcomes if isinstance(own, Failure)), is_idle)
        is_model = self._prospect.experiment.has_own_model
        rounding = ROUNDING if is_model else _ENGINE_ROUNDING
        changes = {
            cell: differing(stored[cell], now[cell], rounding) - self.unsteady for cell in now
        }
        if suspects := {own for (own, _), names in changes.items() if names}:
            # A timing may have repeated by chance, or be of cells that were never repeated.
            again = _cells(computed(suspects))
            for cell in again.keys() & now.keys():
                if (names := unsteady_in(now[cell], again[cell], rounding)) < now[cell].keys():
                    inspector.name_unsteady(names)
            self.unsteady |= inspector.unsteady
        stale = {}
        for (own, seed), names in sorted(changes.items(), reverse=True):
            if names := names - self.unsteady:
                stale |= dict.fromkeys(self._owners[own], self._why(own, seed, names, inspector))
        return stale

    def _by_news(self, read: Mapping[str, str]) -> dict[str, str]:
        """The same cells now read a file that they did not, as when a folder has gained one."""
        runs, keys = {own.run for own in self._found}, list(self._library.code)
        records = [own for key in keys for own in self._usages.get(key, {}).values()]
        recorded = {run for key in keys for run in self._usages.get(key, {})}
        if not runs <= recorded or any(own["written"] is None for own in records):
            return {}
        known = {
            text for own in records for text in (*own["written"], *chain(*own["files"].items()))
        }
        new = sorted(path for path, content in read.items() if known.isdisjoint([path, content]))
        return dict.fromkeys(keys, f"its cells now also read {new[0]}") if new else {}

    def _is_all_known(self) -> bool:
        records = [self.records(key) for key in self.stocked]
        return all(records) and all(
            all(self.content(path) == then for path, then in own["files"].items())
            and all(version_of(name) in (None, then) for name, then in own["libraries"].items())
            for some in records
            for own in some
        )

    def _unchecked(self, failure: Failure, is_idle: bool) -> None:
        problem = (
            f"stored cells cannot be checked, since they fail here: {failure.reason.rstrip('.')}."
        )
        if not is_idle:
            raise InvstoreError(f"{problem} So none is added. To start afresh, raise the version.")
        _log.warning("The %s", problem)

    def _why(self, configuration: int, seed: int, names: set[str], inspector: Inspector) -> str:
        state = self._state
        labels = state.layout.labels(int(np.argmax(state.configurations == configuration)))
        where = ", ".join(f"{name}={value}" for name, value in (labels | {"seed": seed}).items())
        here = inspector.record()["libraries"]
        versions = {
            pair
            for key in self._owners[configuration]
            for own in self.records(key)
            for pair in own["libraries"].items()
        }
        causes = [
            f"; {name} went from {then} to {here[name]}"
            for name, then in sorted(versions)
            if here.get(name, then) != then
        ]
        return (
            f"{', '.join(sorted(names))} no longer comes out as stored at {where}{''.join(causes)}"
        )


class _Basket:
    """A ledger that stores nothing."""

    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []

    def commit(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes += outcomes

    def news(self) -> dict[int, Any]:
        return {}

    def note(self, *_: object) -> None:
        pass


def _stored(
    files: Files, state: Snapshot, places: Mapping[int, Ints]
) -> dict[Cell, Mapping[str, Any]]:
    labels = state.layout.seeds.labels
    seeds = {own: np.array([labels[i] for i in some]) for own, some in places.items()}
    unmet: dict[Cell, Mapping[str, Any]] = {
        (own, seed): _UNMET for own in seeds for seed in seeds[own].tolist()
    }
    return unmet | _cells(list(recall(files, state, seeds)))


def _cells(outcomes: Sequence[Outcome]) -> dict[Cell, Mapping[str, Any]]:
    found: dict[Cell, Mapping[str, Any]] = {}
    for own in outcomes:
        axes = own.axes if isinstance(own, Result) else {}
        # A hash as its digits, which no tolerance can blur.
        labels = {f"the labelling of {name}": list(digest(v).encode()) for name, v in axes.items()}
        for place, seed in enumerate(own.seeds.tolist()):
            if isinstance(own, Result):
                found[own.configuration, seed] = {
                    name: v[place] for name, v in own.values.items()
                } | labels
            elif isinstance(own, Failure) and own.is_unmet:
                found[own.configuration, seed] = _UNMET
    return found
