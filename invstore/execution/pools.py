"""Where blocks run: on Dask's scheduler in this process, or on a distributed cluster."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any, Protocol

import dask
from dask.local import get_sync
from dask.task_spec import DataNode, Task

from invstore.errors import InputError, InvstoreError
from invstore.execution.backlog import Job
from invstore.execution.blocks import Block, Report, failure

if TYPE_CHECKING:
    from distributed import Client

Work = Callable[[Block], Report]
_CONNECT_SECONDS = 10


class Pool(Protocol):
    @property
    def room(self) -> int:
        """How many more blocks it would take now."""

    @property
    def busy(self) -> bool: ...

    def submit(self, job: Job, block: Block) -> None: ...

    def collect(self) -> tuple[Job, Report]:
        """Waits for any one block."""


class Inline:
    """One worker, which is this process."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._waiting: list[tuple[Job, Block]] = []

    @property
    def room(self) -> int:
        return 1 - len(self._waiting)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def submit(self, job: Job, block: Block) -> None:
        self._waiting.append((job, block))

    def collect(self) -> tuple[Job, Report]:
        job, block = self._waiting.pop()
        task = Task("block", self._work, DataNode("cells", block))
        return job, get_sync({"block": task}, "block")


class Cluster:
    """The workers of a `distributed` client. Blocks still out at the end are cancelled."""

    def __init__(self, work: Work, client: "Client") -> None:
        from distributed import as_completed

        self._work, self._client = work, client
        self._completed = as_completed(loop=client.loop)
        self._out: dict[Any, tuple[Job, Block]] = {}

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        for future in self._out:
            future.release()

    @property
    def room(self) -> int:
        # Two for each thread, so that none waits while the driver commits.
        return 2 * max(1, sum(self._client.nthreads().values())) - len(self._out)

    @property
    def busy(self) -> bool:
        return bool(self._out)

    def submit(self, job: Job, block: Block) -> None:
        future = self._client.submit(self._work, DataNode("cells", block), pure=False)
        self._out[future] = job, block
        self._completed.add(future)

    def collect(self) -> tuple[Job, Report]:
        from distributed import KilledWorker

        future = next(self._completed)
        job, block = self._out.pop(future)
        try:
            return job, future.result()
        except KilledWorker as error:
            failed = [failure(c.id, block.seeds, error) for c in block.configurations]
            return job, Report([*failed], len(failed), block.seeds.size, 1)
        except Exception as error:
            raise InvstoreError(f"the cluster could not compute a block: {error!r}") from error


@contextmanager
def connected(address: str) -> Iterator["Client"]:
    """A client of the scheduler at this address."""
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


@contextmanager
def local_cluster(workers: int) -> Iterator["Client"]:
    """A client of new single-threaded processes, which listen on loopback only."""
    from distributed import Client, LocalCluster

    with (
        _main_not_imported_again(),
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            dashboard=False,
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            # Ctrl-C reaches the whole process group, and is for the driver to handle.
            preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def _main_not_imported_again() -> Iterator[None]:
    """Keeps spawned processes from running the user's script, which may lack a main guard.

    `multiprocessing` leaves alone a main module whose name is "__main__".
    """
    main = sys.modules["__main__"]
    original = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = original
