"""The facade that users hold."""

import html
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

import invstore.analysis  # noqa: F401 - registers the accessor.
from invstore.declaration import filters
from invstore.declaration.grid import parameter_names
from invstore.declaration.reading import Source
from invstore.keeper import Records
from invstore.runner import Runner
from invstore.storage import history, lazy, revisions
from invstore.storage.cube import cube_of
from invstore.storage.query import query
from invstore.storage.snapshot import Counts

if TYPE_CHECKING:
    from invstore.inference.posterior import Posterior


class Store(Runner):
    """Experiments and their results: by default a folder with `catalog.db` and `results/`."""

    def __repr__(self) -> str:
        usual = self._catalog.path == self.path / "catalog.db"
        return f"Store({str(self.path)!r}{'' if usual else f', catalog={self.catalog!r}'})"

    def _repr_html_(self) -> str:
        table = self.experiments()
        counts = dict.fromkeys(["configurations", *Counts._fields], "{:,}".format)
        shown = table.to_html(index=False, border=0, formatters=counts)
        body = "<p>No experiments yet.</p>" if table.empty else shown
        return f"<div><p><code>{html.escape(repr(self))}</code></p>{body}</div>"

    def open(self, name: str, revision: int | None = None) -> xr.Dataset:
        """The experiment's cube as it stands now, lazily. By default its newest revision."""
        found, state = self._snapshot(name, revision)
        with self._catalog.read() as connection:
            files = self._site.files(connection)
        return lazy.dataset(cube_of(found, state, self._catalog, files))

    def query(self, /, *conditions: str, **keywords: Any) -> xr.Dataset:
        """The cells of all experiments that meet every filter, lazily, over (configuration, seed).

        A keyword is a parameter, `experiment`, `revision`, `label` or `seed`. It takes a value, a
        list, or a slice that includes both ends. A condition is text such as "n>1e6".
        """
        return lazy.dataset(query(self._site, filters.read(conditions, keywords), parameter_names))

    def replay(
        self, name: str, /, *, seed: int = 0, revision: int | None = None, **labels: Any
    ) -> Posterior:
        """One cell's whole posterior, computed again, with the numbers that a run stores.

        `labels` pick the configuration, as in `sel`. A dimension with one label may be left out.
        """
        from invstore.inference.replay import replay

        plain, n = self.configuration(name, revision, **labels)
        return replay(plain, n, seed, labels)

    def report(self, name: str, path: str | os.PathLike[str], metric: str | None = None) -> None:
        """Writes one self-contained HTML page with verdicts, plots, failures and provenance."""
        from invstore.analysis.report import report  # Matplotlib takes a while to import.

        (counts,), (failures, unmet) = self.progress(name), self.obstacles(name)
        report(self.open(name), path, metric, counts=counts, failures=failures, unmet=unmet)

    def check(self, source: Source) -> pd.DataFrame:
        """For each setting of anything that `run` takes: what the paper needs, and if it holds."""
        rows = [labels | row for labels, table in self.assumptions(source) for row in table]
        return pd.DataFrame(rows).astype({"measured": float, "slope": float, "holds": "boolean"})

    def experiments(self) -> pd.DataFrame:
        """A row for each experiment, with the counts of its newest revision."""
        columns = ["name", "revision", "configurations", *Counts._fields, "description"]
        return pd.DataFrame(self.progress(), columns=columns)

    def revisions(self, name: str) -> pd.DataFrame:
        """A row for each revision of the experiment, with its declaration."""
        with self._catalog.read() as connection:
            revisions.find(connection, name)
            return pd.DataFrame(history.revisions_of(connection, name))

    def runs(self) -> pd.DataFrame:
        """A row for each run that had cells to compute, with its provenance."""
        return pd.DataFrame(self.log(), columns=history.RUN_COLUMNS)

    def timings(self, name: str, revision: int | None = None) -> pd.DataFrame:
        """For each configuration and each run, the cells that it computed and their seconds."""
        with self._catalog.read() as connection:
            found = revisions.find(connection, name, revision)
            layout = revisions.layout(connection, found)
            rows = history.timings(connection, found, layout)
        return pd.DataFrame(rows, columns=[*layout.dimensions, "run", "cells", "seconds"])

    def failures(self, name: str | None = None) -> pd.DataFrame:
        """A row for each stretch of seeds that failed, in this experiment or in any."""
        return self._stretches(name, lambda own: self.obstacles(own)[0], "reason", "traceback")

    def warnings(self, name: str | None = None) -> pd.DataFrame:
        """A row for each warning of each stretch of seeds, in this experiment or in any."""
        return self._stretches(name, lambda own: self.remarks(own)[0], "warning")

    def _stretches(
        self, name: str | None, find: Callable[[str], Records], *facts: str
    ) -> pd.DataFrame:
        with self._catalog.read() as connection:
            names = revisions.names(connection) if name is None else [name]
        rows = [{"name": own} | row for own in names for row in find(own)]
        usual = ["name", "prior", "beta", "n", "first_seed", "cells", *facts]
        return pd.DataFrame(rows, columns=None if rows else usual)
