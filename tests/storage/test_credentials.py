"""No pickle that a user saves holds a password or a key."""

import pickle

import pytest
from numpy.testing import assert_array_equal

from invstore import Store
from invstore.storage import credentials
from tests.servers import PASSWORD
from tests.storage.writer import Writer, known, radii


@pytest.fixture
def store(tmp_path, study, new_database, bucket, s3_environment):
    endpoint = {"endpoint_url": s3_environment["AWS_ENDPOINT_URL"]}
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": PASSWORD}
    options = {"client_kwargs": endpoint | keys}
    store = Store(tmp_path, catalog=new_database(), results=bucket, storage_options=options)
    Writer(store, study).commit(range(8), range(5))
    return store


def test_a_pickle_has_no_secret_and_loads_with_those_of_its_reader(store, monkeypatch):
    held = store, store.open("study"), store.query().invstore.summary()
    saved = pickle.dumps(pickle.loads(pickle.dumps(held)))
    assert PASSWORD.encode() not in saved
    assert_array_equal(radii(pickle.loads(saved)[0].open("study")), known())

    monkeypatch.setattr(credentials, "_known", {})  # As in another process.
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    again, cube, _ = pickle.loads(saved)
    assert_array_equal([radii(cube), radii(again.open("study"))], [known()] * 2)


def test_dask_still_takes_the_credentials_to_its_workers(store, monkeypatch):
    from distributed.protocol import pickle as courier

    sent = courier.dumps(store)
    monkeypatch.setattr(credentials, "_known", {})
    assert_array_equal(radii(courier.loads(sent).open("study")), known())
