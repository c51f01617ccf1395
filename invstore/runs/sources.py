"""What a name, a file or a dict stands for in a store."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from invstore.declaration import edits
from invstore.declaration.experiment import Experiment, parse
from invstore.declaration.finder import Finder, with_code
from invstore.declaration.identity import current_identity
from invstore.declaration.library import Library
from invstore.declaration.reading import Source, nearby
from invstore.errors import InputError, suggestion
from invstore.storage import configurations, revisions
from invstore.storage.revisions import Revision
from invstore.storage.site import Site


def parsed(site: Site, source: Source, keys: Mapping[str, str], earlier: Any = ()) -> Experiment:
    def fetch(digest: str) -> bytes | None:
        with site.catalog.read() as connection:
            return revisions.attachment(connection, digest)

    return parse(source, Finder(fetch, site.path, earlier, keys))


def resolve(site: Site, source: Source) -> Callable[[Mapping[str, str]], Experiment]:
    """A file comes before a declared name, and that before a shipped study."""
    if not isinstance(source, str) or os.path.isfile(source):  # noqa: PTH113 - never raises.
        return partial(parsed, site, source)
    with site.catalog.read() as connection:
        declared = revisions.all_of(connection, source)
        earlier = [*_library(connection, declared[-1]).code.values()] if declared else []
        known = [*revisions.names(connection), *nearby(Path(source))]
        removal = revisions.removal_notice(connection, source)
    if declared:
        again = partial(parsed, site, earlier=earlier)
        edits.refuse_edited(source, declared, site.path, partial(again, keys={}))
        return partial(again, declared[-1].declaration)
    if source in known:
        return partial(parsed, site, source)
    hint = suggestion(source, dict.fromkeys(known))
    raise InputError(
        removal or f"{source}: there is no such file, experiment or shipped study. {hint}"
    )


def declaration(site: Site, name: str, revision: int | None) -> dict[str, Any]:
    with site.catalog.read() as connection:
        found = revisions.find(connection, name, revision)
        library = _library(connection, found)
    modules = {code.name: code for code in library.code.values() if not code.pickled}
    return dict(library.unpack(with_code(found.declaration, modules, revision is not None)))


def configuration(
    site: Site, name: str, revision: int | None, labels: Mapping[str, Any]
) -> tuple[dict[str, Any], int]:
    with site.catalog.read() as connection:
        found = revisions.find(connection, name, revision)
        position = revisions.layout(connection, found).position(labels)
        chosen, identity = configurations.at(connection, found.id, position)
        library = _library(connection, found)
    if identity != current_identity(library.with_parts(chosen.setting)):
        raise InputError(
            f"this cell of {name} has the numerics of another release of invstore or of NumPy, "
            f"so a replay would not match it. Run {name} again, or install those releases."
        )
    return library.setting(chosen.setting), chosen.n


def _library(connection: Connection, revision: Revision) -> Library:
    return Library.stored(revisions.attached(connection, revision))
