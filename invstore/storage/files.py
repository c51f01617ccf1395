"""Zarr arrays that are checksummed, durable once written, and never read as a fill value."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zarr
from zarr.abc.store import ByteRequest
from zarr.codecs import Crc32cCodec
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import LocalStore, WrapperStore

from invstore.errors import InvstoreError


def create_array(group: zarr.Group, name: str, **options: Any) -> "zarr.Array[Any]":
    """Uncompressed, since results are noise to a compressor. Every chunk is written."""
    return group.create_array(
        name,
        compressors=[Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
        **options,
    )


@contextmanager
def durable_group(path: Path, attributes: dict[str, Any]) -> Iterator[zarr.Group]:
    """A new group, which is on the disk with all its arrays when the block ends."""
    try:
        yield zarr.create_group(LocalStore(path), attributes=attributes)
        # Down to the store's folder, since the folders in between may be new too.
        for written in (*path.rglob("*"), path, *path.parents[:3]):
            sync(written)
    except OSError as error:
        raise InvstoreError(f"{error.filename or path}: {error.strerror}.") from error


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class StrictStore(WrapperStore[LocalStore]):
    """A store in which a missing file is an error."""

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer:
        content = await self._store.get(key, prototype, byte_range)
        if content is None:
            raise FileNotFoundError(f"{key} is missing")
        return content
