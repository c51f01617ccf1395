"""Clients of a `distributed` cluster: someone else's, or one started here."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import TYPE_CHECKING

import dask

from invstore.errors import InputError
from invstore.execution import spawning

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 10
_LOCAL = {
    "distributed.worker.profile.enabled": False,
    # Dask watches itself fifty times a second, on the cores that the workers need.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    # A block is isolated after its worker's second death, not its fourth.
    "distributed.scheduler.allowed-failures": 1,
    # Dask has glibc hand every freed array back to the system, and the next batch then spends
    # as long on page faults as on its arithmetic.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
}


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """A client of the scheduler at this address."""
    from distributed import Client

    if not address.strip():
        raise InputError("the scheduler's address is empty. Give one such as tcp://host:8786.")
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """A client of new single-threaded processes, which listen on loopback only."""
    # It adds its defaults when imported. Under `config.set`, they would be removed afterwards.
    import distributed  # noqa: F401

    with ExitStack() as stack:
        stack.enter_context(spawning.as_main())
        stack.enter_context(_environment_restored())
        stack.enter_context(dask.config.set(_LOCAL))
        # Ctrl-C cannot stop another thread halfway, so whatever it starts is also closed.
        with ThreadPoolExecutor(1) as thread:
            client = thread.submit(_start, stack, workers).result()
        yield client


def _start(stack: ExitStack, workers: int) -> Client:
    if sys.platform != "win32":
        # The workers inherit this thread's mask, so Ctrl-C cannot even catch one as it starts.
        # Starting the tracker clears the mask, so that comes first.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    # Results come straight from the workers: the scheduler would copy each on the driver's core.
    client = Client(stack.enter_context(cluster), set_as_default=False, direct_to_workers=True)
    stack.enter_context(client)
    return client


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask sets the workers' variables, such as OMP_NUM_THREADS, in this process too."""
    original = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - original.keys():
            del os.environ[name]
        os.environ.update(original)
