import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from invstore import InputError, Store
from invstore.storage import migrations, tables
from invstore.storage.catalog import Catalog
from invstore.storage.statements import insert, select_in


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def test_the_migrations_build_exactly_the_tables(tmp_path):
    with Catalog(tmp_path / "catalog.db")._engine.begin() as connection:
        migrations.upgrade(connection)
        options = {"version_table": tables.FORMAT_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.FORMAT


def test_a_transaction_that_raises_leaves_nothing(tmp_path):
    catalog = Catalog(tmp_path / "catalog.db")

    def fail():
        with catalog.write() as connection:
            insert(connection, tables.experiments, name="a")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    with catalog.read() as connection:
        assert connection.execute(sql.select(tables.experiments)).all() == []


def test_more_keys_than_sqlite_has_variables_can_be_selected(tmp_path):
    table = tables.experiments
    with Catalog(tmp_path / "catalog.db").write() as connection:
        insert(connection, table, id=39_999, name="a")
        assert [row.name for row in select_in(connection, table.c.id, range(40_000))] == ["a"]


def test_simultaneous_declarations_in_a_new_store_make_one_revision(tmp_path, study):
    with ThreadPoolExecutor(4) as threads:
        declared = list(threads.map(lambda _: Store(tmp_path).declare(study), range(4)))
    assert {revision.id for revision in declared} == {1}


@pytest.mark.parametrize("kind", ["text", "foreign", "newer"])
def test_a_file_that_is_no_catalog_of_this_release_is_refused_untouched(tmp_path, study, kind):
    path = tmp_path / "catalog.db"
    if kind == "text":
        path.write_text("my notes\n" * 100)
    elif kind == "foreign":
        execute(path, "CREATE TABLE books (title)")
    else:
        Store(tmp_path).declare(study)
        execute(path, f"UPDATE {tables.FORMAT_TABLE} SET version_num = '9999'")
    before = path.read_bytes()
    with pytest.raises(InputError, match="newer release" if kind == "newer" else "not an invstore"):
        Store(tmp_path).run(study)
    assert path.read_bytes() == before
