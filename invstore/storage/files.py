"""Where the results are: a folder, or object storage behind an fsspec URL."""

__lazy_modules__ = ["zarr", "zarr.abc.store", "zarr.codecs", "zarr.storage"]

import errno
import hashlib
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import zarr
from zarr.abc.store import Store
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import FsspecStore, LocalStore

from invstore.errors import DamageError, InputError, InvstoreError, OutageError, masked
from invstore.storage.addresses import Address, is_there, local
from invstore.storage.credentials import Guarded, harmless
from invstore.storage.syncing import sync

METADATA = "zarr.json"
_SHARING_VIOLATION = 32


class Files(ABC):
    """Names are relative to the root, with slashes."""

    moves_at_once: ClassVar[bool]

    @abstractmethod
    def address(self, name: str = "") -> Path | str:
        """For users, and so without a password."""

    @abstractmethod
    def store(self, name: str) -> Store: ...

    @abstractmethod
    def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        """That slice of the file."""

    @abstractmethod
    def write(self, name: str, content: bytes | memoryview) -> None:
        """The file is never seen half written."""

    @abstractmethod
    def sizes(self, name: str) -> dict[str, int]:
        """The bytes of each file in this folder or below, by its name within the folder."""

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def remove(self, name: str) -> None:
        """Removes a folder, its metadata first: half a Zarr group must not open."""

    @abstractmethod
    def move(self, name: str, target: str) -> None:
        """Moves a Zarr group, which does not open at the target until it is whole."""

    @abstractmethod
    def sync(self, name: str) -> None:
        """Returns once the folder would survive a loss of power."""

    @abstractmethod
    def may_pass(self, error: Exception) -> bool:
        """Whether the error is worth waiting out."""

    @contextmanager
    def translated(self, name: str) -> Iterator[None]:
        """Whatever a disk or a network raises becomes an error that names the file."""
        try:
            yield
        except InvstoreError:
            raise
        except Exception as error:
            reason = getattr(error, "strerror", None) or masked(str(error)) or repr(error)
            kind = OutageError if self.may_pass(error) else InvstoreError
            raise kind(f"{self.address(name)}: {reason.rstrip('.')}.") from error

    def damage(self, name: str, problem: str) -> DamageError:
        return DamageError(self.address(name), problem)

    def required(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        """As `read`, of a file whose absence is damage."""
        with self.translated(name):
            try:
                return self.read(name, start, stop)
            except FileNotFoundError, NotADirectoryError:
                raise self.damage(name, "is missing") from None

    def checked(self, name: str, expected: str) -> bytes:
        """The content of a file that must have this checksum."""
        if checksum(content := self.required(name)) != expected:
            raise self.damage(name, "has changed")
        return content

    def create_array(self, name: str, is_padded: bool = False, **options: Any) -> zarr.Array[Any]:
        """Results are noise to a compressor, unless they are padded. Every chunk is written."""
        return zarr.create_array(
            self.store(name),
            compressors=[ZstdCodec(level=1)] * is_padded + [Crc32cCodec()],
            chunk_key_encoding={"name": "default", "separator": "."},
            config={"write_empty_chunks": True},
            **options,
        )


class Folder(Files):
    moves_at_once = True

    def __init__(self, root: Path) -> None:
        self._root = root

    def address(self, name: str = "") -> Path:
        return self._root / name

    def store(self, name: str) -> Store:
        return LocalStore(self._root / name)

    def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        with (self._root / name).open("rb") as file:
            wanted = range(file.seek(0, os.SEEK_END))[start:stop]
            file.seek(wanted.start)
            return file.read(len(wanted))

    def write(self, name: str, content: bytes | memoryview) -> None:
        draft = self._root / f"{name}.new"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        sync(draft)
        draft.replace(self._root / name)

    def sizes(self, name: str) -> dict[str, int]:
        folder, sizes = self._root / name, {}
        with suppress(FileNotFoundError):  # Another process may be removing it.
            for file in _below(folder)[0]:
                sizes[file.relative_to(folder).as_posix()] = file.stat().st_size
        return sizes

    def exists(self, name: str) -> bool:
        return is_there(self._root / name)

    def remove(self, name: str) -> None:
        while self.exists(name):
            try:
                (self._root / name / METADATA).unlink(missing_ok=True)
                shutil.rmtree(self._root / name)
            except OSError as error:
                # Another process may be removing or still writing it.
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise

    def move(self, name: str, target: str) -> None:
        path = self._root / target
        path.parent.mkdir(exist_ok=True)
        (self._root / name).rename(path)
        sync(path.parent, self._root)

    def sync(self, name: str) -> None:
        path = self._root / name
        files, folders = _below(path)
        sync(*files, *folders, path.parent, self._root, self._root.parent)

    def may_pass(self, error: Exception) -> bool:
        # A network disk that is away, or on Windows a file that another program has open.
        is_away = getattr(error, "errno", None) in (errno.ESTALE, errno.ENOTCONN, errno.ETIMEDOUT)
        return is_away or getattr(error, "winerror", None) == _SHARING_VIOLATION


class Bucket(Files):
    moves_at_once = False

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        import fsspec

        self._url = url = url.rstrip("/")
        self._arguments = Guarded("", url, masked(url)), guarded(masked(url), options)
        try:
            # A listing that another process has changed must not be remembered.
            self._fs, self._root = fsspec.url_to_fs(self._url, use_listings_cache=False, **options)
        except (ImportError, ValueError, TypeError) as error:
            extra = ". Install the s3 extra: pip install '.[s3]'" * isinstance(error, ImportError)
            reason = masked(str(error)) + (extra if url.startswith("s3") else "")
            raise InputError(f"{self.address()} cannot be opened: {reason}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, self._arguments

    def address(self, name: str = "") -> str:
        return f"{masked(self._url)}/{name}".rstrip("/")

    def store(self, name: str) -> Store:
        from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper

        # Through the one blocking file system, which closes its connections at exit.
        return FsspecStore(AsyncFileSystemWrapper(self._fs, asynchronous=True), path=self._at(name))

    def read(self, name: str, start: int = 0, stop: int | None = None) -> bytes:
        return bytes(self._fs.cat_file(self._at(name), start=start or None, end=stop))

    def write(self, name: str, content: bytes | memoryview) -> None:
        self._fs.pipe_file(self._at(name), bytes(content))

    def sizes(self, name: str) -> dict[str, int]:
        found = self._fs.find(self._at(name), detail=True).items()
        return {path.removeprefix(f"{self._at(name)}/"): info["size"] for path, info in found}

    def exists(self, name: str) -> bool:
        try:  # The file system's own `exists` may take a server that is away for a no.
            self._fs.info(self._at(name))
        except FileNotFoundError:
            return False
        return True

    def remove(self, name: str) -> None:
        for file in sorted(self.sizes(name), key=lambda file: file != METADATA):
            with suppress(FileNotFoundError):
                self._fs.rm_file(self._at(f"{name}/{file}"))

    def move(self, name: str, target: str) -> None:
        def copy(file: str) -> None:
            self._fs.cp_file(self._at(f"{name}/{file}"), self._at(f"{target}/{file}"))

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(copy, self.sizes(name).keys() - {METADATA}))
        copy(METADATA)
        self.remove(name)

    def sync(self, name: str) -> None:
        """An object is durable once it is written."""

    def may_pass(self, error: Exception) -> bool:
        return not isinstance(error, PermissionError | ValueError | TypeError | LookupError)

    def _at(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")


def at(address: Address, options: Mapping[str, Any]) -> Files:
    """The files at a path or a URL."""
    return Folder(path) if (path := local(address)) else Bucket(str(address), options)


def guarded(place: str, options: Mapping[str, Any]) -> Guarded[dict[str, Any]]:
    return Guarded(place, dict(options), harmless(options))


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _below(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files and the folders. Unlike `rglob`, it does not pass over what it may not read."""

    def fail(error: OSError) -> None:
        raise error

    found = list(folder.walk(on_error=fail))
    return [own / name for own, _, names in found for name in names], [own for own, *_ in found]
