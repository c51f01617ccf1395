"""Chooses the key under which a user's code files its cells, so that old and new never mix.

The same text may give other numbers, through a data file, a helper, a library or the environment.
It then gets another key: an earlier one whose cells it gives again, or else a new one.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from invstore.declaration.code import Code
from invstore.declaration.experiment import Experiment
from invstore.declaration.library import Library
from invstore.declaration.values import digest
from invstore.errors import InputError
from invstore.execution.driver import Driver
from invstore.runs.prospect import Prospect
from invstore.runs.recheck import Recheck, Record
from invstore.storage import history, revisions
from invstore.storage.site import Site

_EARLIER = 10  # Keys to try before a new one.

_log = logging.getLogger("invstore")


class Choice(NamedTuple):
    prospect: Prospect
    usage: dict[str, dict[str, Any]]  # What a run's row starts with, for each key.
    is_keeping: bool  # Whether that row is needed even if there is nothing to compute.
    unaudited: set[str]  # The keys whose cells have never been found to repeat.


def choose(
    site: Site,
    parse: Callable[[Mapping[str, str]], Experiment],
    driver: Callable[[Prospect], Driver] | None = None,
    keep: bool = False,
) -> Choice:
    """`parse` takes a key for each base. Without a driver, only the files are looked at."""
    experiment = parse({})
    if not (own := {code.base: code for code in experiment.models or experiment.code}):
        return Choice(Prospect(site.catalog, experiment), {}, False, set())
    with site.catalog.read() as connection:
        newest = revisions.lookup(connection, experiment.name)
        earlier = Library.stored(revisions.attached(connection, newest) if newest else {}).code
        usages = history.usages(connection)
    queues = {
        base: _candidates(code, [*earlier.values()], usages, keep) for base, code in own.items()
    }
    keys = {base: next(queue) for base, queue in queues.items()}
    reasons: dict[str, str] = {}
    while True:
        is_same = all(own[base].digest == key for base, key in keys.items())
        prospect = Prospect(site.catalog, experiment if is_same else parse(keys))
        check = Recheck(site, prospect, usages)
        # An earlier key is taken up again only on the evidence of its cells.
        stale = {keys[base]: "" for base in reasons if keys[base] in usages.keys() - check.stocked}
        stale |= {} if keep else check.by_files()
        if driver and not stale:
            stale = check.by_cells(partial(driver, prospect), trusts_files=not keep)
        if not stale:
            break
        for base in [base for base, key in keys.items() if key in stale]:
            if keep:
                raise InputError(
                    f"the cells of {own[base].name} cannot be kept: {stale[keys[base]]}."
                )
            reasons.setdefault(base, stale[keys[base]])
            keys[base] = next(queues[base])
    for base, reason in reasons.items():
        fate = "earlier cells fit again" if keys[base] in check.stocked else "its cells are new"
        _log.warning("%s: %s. So this is another revision, and %s.", own[base].name, reason, fate)
    usage = {
        key: _start(base, usages.get(key, {}).values(), check, keep) for base, key in keys.items()
    }
    audited = {key for key in usages if any(own["audited"] for own in usages[key].values())}
    return Choice(prospect, usage, keep, set(keys.values()) - audited)


def _candidates(
    code: Code, earlier: list[Code], usages: Mapping[str, Mapping[int, Record]], keep: bool
) -> Iterator[str]:
    """The experiment's own key, those that were used last, and then one that never was."""
    own = [c.digest for c in earlier if c.base == code.base]
    if keep and not own:
        own = [c.digest for c in earlier if (c.name, c.bound) == (code.name, code.bound)][:1]
    runs = [
        (run, key) for key in usages for run, r in usages[key].items() if r["base"] == code.base
    ]
    known = list(dict.fromkeys([*own, *(key for _, key in sorted(runs, reverse=True)), code.base]))
    yield from known[: 1 + _EARLIER]
    yield digest([code.base, sorted(known)])


def _start(base: str, records: Iterable[Record], check: Recheck, keep: bool) -> dict[str, Any]:
    """A run that keeps cells answers for the files of all earlier ones, as they are now."""
    earlier = list(records) if keep else []
    paths = {path for own in earlier for path in own["files"]}
    files = {path: content for path in paths if (content := check.content(path))}
    return {
        "base": base,
        "kept": [own["token"] for own in earlier],
        "files": files,
        "libraries": {},
        "written": [],
        "audited": False,
        "unsteady": sorted(check.unsteady),
    }
