"""Removing an experiment: its revisions are hidden first, and deleted after the grace period."""

from datetime import datetime

import sqlalchemy as sql
from sqlalchemy import Connection

from invstore.errors import NotFoundError, suggestion
from invstore.storage import configurations, publishing, segments, tables
from invstore.storage.revisions import IS_KEPT, named, names
from invstore.storage.statements import now, select, update
from invstore.storage.tables import attachments, experiments, mentions, revisions


def remove(connection: Connection, name: str) -> None:
    update(connection, revisions, named(name), IS_KEPT, removed=now())
    publishing.retire(connection, name)


def require_restorable(connection: Connection, name: str) -> None:
    if name not in (removed := names(connection, removed=True)):
        raise NotFoundError(f"no removed experiment is named {name}. {suggestion(name, removed)}")


def restore(connection: Connection, name: str) -> None:
    require_restorable(connection, name)
    update(connection, revisions, named(name), ~IS_KEPT, removed=None)
    publishing.retire(connection, name)


def purge(connection: Connection, before: datetime) -> None:
    """Deletes the revisions that were removed by then, and all that only they had."""
    is_expired = revisions.c.removed <= before
    if select(connection, revisions, is_expired):
        expired = sql.select(revisions.c.id).where(is_expired)
        for table in tables.points, tables.quotas, tables.coordinates, tables.labels, mentions:
            connection.execute(table.delete().where(table.c.revision_id.in_(expired)))
        connection.execute(revisions.delete().where(is_expired))
        links = {experiments: revisions.c.experiment_id, attachments: mentions.c.attachment_id}
        for table, link in links.items():
            connection.execute(table.delete().where(table.c.id.not_in(sql.select(link))))
    if configurations.forget_unplaced(connection, before):
        segments.retire(connection, before)  # Their cells have had the grace period.
