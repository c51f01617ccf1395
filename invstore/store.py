"""The facade that users hold."""

import os

import pandas as pd
import xarray as xr

import invstore.analysis  # noqa: F401 - registers the accessor.
from invstore.runner import Runner
from invstore.storage import history, lazy
from invstore.storage.cube import Cube
from invstore.storage.snapshot import Counts


class Store(Runner):
    """A folder with `catalog.db` and `results/`, both made when first needed."""

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def open(self, name: str, revision: int | None = None) -> xr.Dataset:
        """The experiment's cube as it stands now, lazily. By default its newest revision."""
        return lazy.dataset(Cube(self._snapshot(name, revision), self._results))

    def report(self, name: str, path: str | os.PathLike[str], metric: str | None = None) -> None:
        """Writes one self-contained HTML page with verdicts, plots, failures and provenance."""
        from invstore.analysis.report import report  # Matplotlib takes a while to import.

        (counts,), (failures, unmet) = self.progress(name), self.obstacles(name)
        report(self.open(name), path, metric, counts=counts, failures=failures, unmet=unmet)

    def experiments(self) -> pd.DataFrame:
        """A row for each experiment, with the counts of its newest revision."""
        columns = ["name", "revision", "configurations", *Counts._fields, "description"]
        return pd.DataFrame(self.progress(), columns=columns)

    def runs(self) -> pd.DataFrame:
        """A row for each run that had cells to compute, with its provenance."""
        columns = ["run", "name", "revision", "started", "finished", "computed", "host", "versions"]
        with self._catalog.read() as connection:
            return pd.DataFrame(history.runs(connection), columns=columns)

    def failures(self, name: str | None = None) -> pd.DataFrame:
        """A row for each stretch of seeds that failed, in this experiment or in any."""
        rows = [{"name": n} | row for n in self._names(name) for row in self.obstacles(n)[0]]
        usual = ["name", "prior", "beta", "n", "first_seed", "cells", "reason", "traceback"]
        return pd.DataFrame(rows, columns=None if rows else usual)
