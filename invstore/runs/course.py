"""Computes what a declared revision lacks."""

__lazy_modules__ = ["zarr"]

import logging
import platform
from contextlib import ExitStack
from typing import TYPE_CHECKING

import zarr

from invstore.declaration.versions import versions
from invstore.execution.driver import Driver
from invstore.execution.inspection import Inspector
from invstore.execution.progress import progress_bar
from invstore.runs.prospect import Prospect
from invstore.runs.quotas import rounds
from invstore.runs.reuse import Choice
from invstore.seeds import Seeds
from invstore.storage import snapshot
from invstore.storage.commits import Run
from invstore.storage.revisions import Revision
from invstore.storage.site import Site

if TYPE_CHECKING:
    from distributed import Client

_log = logging.getLogger("invstore")


class Drivers(ExitStack):
    """The driver for each prospect in turn. The last one checks stored cells and then goes on."""

    def __init__(self, client: Client | None, workers: int | None, timeout: float | None) -> None:
        super().__init__()
        self._client, self._workers, self._timeout = client, workers, timeout
        self._current: tuple[Prospect, Driver] | None = None

    def __call__(self, prospect: Prospect) -> Driver:
        if not self._current or self._current[0] is not prospect:
            self.close()
            driver = Driver(prospect.kit(self._timeout), self._client, self._workers)
            self._current = prospect, self.enter_context(driver)
        return self._current[1]


def compute(
    site: Site, revision: Revision, choice: Choice, drivers: Drivers, progress: bool | None
) -> int | None:
    """Returns the count of new cells, or None if there was nothing to do."""
    prospect, experiment = choice.prospect, choice.prospect.experiment
    with site.catalog.read() as connection:
        state = snapshot.take(connection, revision)
    if precision := experiment.precision:
        lacking, seeds = rounds(site, revision, precision), Seeds(precision.most)
    else:
        lacking, seeds = iter([list(state.missing())]), state.layout.seeds
    backlogs = filter(None, (prospect.backlog(missing, seeds) for missing in lacking))
    backlog = next(backlogs, None)
    if not (backlog or choice.is_keeping):
        return None
    libraries = {"python": platform.python_version(), "zarr": zarr.__version__}
    run = Run(site, revision, versions() | libraries, state.stamp, choice.usage)
    unsteady = {name for own in choice.usage.values() for name in own["unsteady"]}
    unaudited = choice.unaudited if experiment.has_own_model else None
    inspector = Inspector(unaudited, unsteady, has_result=state.extents.cells > 0)
    try:
        with progress_bar(revision.name, backlog.cells if backlog else 0, progress) as advance:
            while backlog:
                drivers(prospect).execute(backlog, run, advance, inspector)
                backlog = next(backlogs, None)
                advance(0, added=backlog.cells if backlog else 0)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Finished cells are kept. Run {revision.name} again to go on.")
        raise
    if inspector.warned:
        _log.warning(
            "%s: %s cells gave warnings, which its status lists.",
            revision.name,
            f"{inspector.warned:,}",
        )
    return run.finish()
