"""Alembic's entry point: runs the migrations on the connection that `upgrade` opened."""

from alembic import context

from invstore.storage import tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=tables.metadata,
    version_table=tables.FORMAT_TABLE,
    render_as_batch=True,
)
context.run_migrations()
