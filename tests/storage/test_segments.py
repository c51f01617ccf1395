import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from invstore import DamageError
from invstore.storage import segments
from invstore.storage.files import Folder

NAMES = ["a", "b", "c", "d"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("invstore.storage.shards.BLOCK_ROWS", 4)


@pytest.mark.parametrize("rows", [1, 4, 5, 23])
def test_zarr_reads_a_segment_as_it_was_written(tmp_path, rows):
    values = np.random.default_rng(rows).normal(size=(4, rows))
    segments.write(Folder(tmp_path), "s", NAMES, values)
    array = zarr.open_array(tmp_path / segments.folder("s"), mode="r")
    assert_array_equal(array[...], values.T)
    assert_array_equal(array[-1:, 2], values[2, -1:])


@pytest.mark.parametrize("seed", range(10))
def test_any_stretches_of_any_variables_read_back(tmp_path, seed):
    rng, files = np.random.default_rng(seed), Folder(tmp_path)
    values, columns = rng.normal(size=(4, 50)), rng.permutation(4)[: seed % 4 + 1]
    starts, stops = np.sort(rng.choice(51, 6, replace=False)).reshape(-1, 2).T
    reader = segments.Reader(files, segments.write(files, "s", NAMES, values))
    found, places = reader.read([NAMES[i] for i in columns], starts, stops)
    for start, stop, place in zip(starts, stops, places, strict=True):
        assert_array_equal(found[:, place : place + stop - start], values[columns, start:stop])


def test_a_change_to_any_byte_of_a_segment_is_noticed(tmp_path):
    files = Folder(tmp_path)
    segment = segments.write(files, "s", NAMES[:2], np.zeros((2, 5)))
    (file,) = tmp_path.rglob("c.0.0")
    sound = file.read_bytes()
    for i, byte in enumerate(sound):
        for harmed in sound[:i] + bytes([byte ^ 1]) + sound[i + 1 :], sound[:i]:
            file.write_bytes(harmed)
            with pytest.raises(DamageError):
                segments.Reader(files, segment).read(NAMES[:2], np.array([0]), np.array([5]))
