"""Blocks on the workers of a `distributed` client, which need no disk in common with it."""

import asyncio
import logging
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import cloudpickle
from dask.task_spec import DataNode
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from invstore.errors import InvstoreError
from invstore.execution.backlog import Job
from invstore.execution.blocks import SECONDS, Block, Kit, Report, work
from invstore.execution.guard import Guard
from invstore.execution.lanes import Step, failure

_WAIT_SECONDS = 0.25
_ISOLATION_SECONDS = 60  # After a crash, every block is isolated for this long.
_MAX_DEATHS = 3
_SILENT_SECONDS = 15  # Without any worker, before the run says so.

_log = logging.getLogger("invstore")


class Refusal(NamedTuple):
    worker: str
    reason: str


class Cluster:
    """Blocks still out at the end are cancelled. `checkpoint` may raise to end a wait."""

    def __init__(self, kit: Kit, client: Client, checkpoint: Callable[[], None]) -> None:
        self._client, self._parcel, self._checkpoint = client, _Parcel(kit), checkpoint
        self._needs_guard = kit.needs_guard
        self._out: dict[Any, tuple[Job, Block]] = {}
        self._fetching: dict[Any, Future[Any]] = {}
        self._completed: SimpleQueue[Any] = SimpleQueue()
        self._refused: set[str] = set()
        self._threads: dict[str, int] = {}
        self._counted = self._crashed = -float("inf")
        self._speak_at = time.monotonic() + _SILENT_SECONDS
        self._undo = ExitStack()

    def __enter__(self) -> Cluster:
        self._undo.enter_context(_growing(self._client))
        try:
            self._client.register_plugin(self._parcel)
            self._client.subscribe_topic(self._parcel.name, self._hear)
        except Exception as error:
            self.__exit__()
            raise InvstoreError(
                f"the workers cannot be set up: {error!r}. Each needs this version of invstore."
            ) from error
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()
        for fetch in self._fetching.values():
            fetch.cancel()
        for future in self._out:
            future.release()
        if self._client.status == "running":
            with suppress(Exception):  # A worker may have just died.
                self._client.unsubscribe_topic(self._parcel.name)
                self._client.unregister_worker_plugin(self._parcel.name)

    @property
    def room(self) -> int:
        # Two for each thread, so that none waits while the driver commits.
        return 2 * max(1, sum(self._accepted().values())) - len(self._out)

    @property
    def busy(self) -> bool:
        return bool(self._out)

    def submit(self, job: Job, block: Block) -> None:
        isolate = job.deaths > 0 or time.monotonic() - self._crashed < _ISOLATION_SECONDS
        # Loosely, or the block would wait for ever once those workers are gone.
        among = {"workers": list(self._accepted()), "allow_other_workers": True}
        arguments = self._parcel.name, DataNode("cells", block), isolate or self._needs_guard
        future = self._client.submit(
            block_of_cells, *arguments, pure=False, **among if self._refused else {}
        )
        self._out[future] = job, block
        future.add_done_callback(self._completed.put)

    def collect(self) -> tuple[Job, Report | Step | None] | None:
        self._checkpoint()
        self._mention_wait()
        try:
            future = self._completed.get(timeout=_WAIT_SECONDS)
        except Empty:
            return None
        if isinstance(future, list):  # A worker's word of a slow step, which may have ended since.
            key, *step = future
            return next(
                ((job, Step(*step)) for own, (job, _) in self._out.items() if own.key == key), None
            )
        job, block = self._out[future]
        try:
            if not (fetch := self._fetched(future)):
                return None
            report = fetch.result()
        except KilledWorker as error:
            report = error
        except CancelledError as error:
            raise InvstoreError(
                "the scheduler has gone, or has cancelled the run. Finished cells are kept."
            ) from error
        except Exception as error:
            raise InvstoreError(
                f"the cluster could not compute a block: {error!r}. "
                "Check that each worker has this version of invstore."
            ) from error
        del self._out[future]
        if isinstance(report, Refusal):
            self._refuse(report)
            return job, None
        if isinstance(report, KilledWorker) or report.crashed:
            self._crashed = time.monotonic()
        if not isinstance(report, KilledWorker):
            return job, report
        if job.deaths < _MAX_DEATHS:
            return replace(job, deaths=job.deaths + 1), None
        failed = [failure(c.id, block.seeds, report) for c in block.configurations]
        return job, Report([*failed], len(failed), block.seeds.size, 1)

    def _hear(self, event: tuple[float, Any]) -> None:
        self._completed.put(list(event[1]))

    def _fetched(self, future: Any) -> Future[Any] | None:
        """Its result, if that comes in a moment. Or else the future joins the queue when it has.

        If its worker has just died, that is only after another has computed the block again.
        """
        if future not in self._fetching:
            loop: Any = self._client.loop
            fetch = asyncio.run_coroutine_threadsafe(_result(future), loop.asyncio_loop)
            self._fetching[future] = fetch
            if not wait([fetch], _WAIT_SECONDS).done:
                fetch.add_done_callback(lambda _: self._completed.put(future))
                return None
        return self._fetching.pop(future)

    def _accepted(self) -> dict[str, int]:
        """The threads of each worker that has not been refused, as of a moment ago."""
        if time.monotonic() - self._counted > 4 * _WAIT_SECONDS:
            try:
                self._threads, self._counted = self._client.nthreads(), time.monotonic()
            except Exception as error:
                raise InvstoreError(f"the scheduler no longer answers: {error!r}") from error
        return {name: count for name, count in self._threads.items() if name not in self._refused}

    def _mention_wait(self) -> None:
        """Once for each spell without workers."""
        if self._accepted():
            self._speak_at = time.monotonic() + _SILENT_SECONDS
        elif time.monotonic() > self._speak_at:
            self._speak_at = float("inf")
            _log.warning("The cluster has no worker. The run goes on when one joins.")

    def _refuse(self, refusal: Refusal) -> None:
        message = f"the worker {refusal.worker} is refused: {refusal.reason}"
        is_new, self._counted = refusal.worker not in self._refused, -float("inf")
        self._refused.add(refusal.worker)
        if not self._accepted():
            raise InvstoreError(f"{message}. Install the same versions everywhere.")
        if is_new:
            _log.warning("%s. The run goes on without it.", message)


async def _result(future: Any) -> Any:
    return await future


@contextmanager
def _growing(client: Client) -> Iterator[None]:
    """Has a cluster that scales by its queue ask for a worker for each block that is out.

    It would ask for one for every five seconds of work, and far less than that is ever out.
    """
    adaptive = getattr(client.cluster, "_adaptive", None)
    if adaptive is None:
        yield
        return
    usual = adaptive.target_duration
    adaptive.target_duration = min(usual, SECONDS / 3)
    try:
        yield
    finally:
        adaptive.target_duration = usual


class _Parcel(WorkerPlugin):
    """The kit, which the scheduler hands to every worker, also to one that joins later."""

    def __init__(self, kit: Kit) -> None:
        self.name = f"invstore-{uuid.uuid4().hex}"
        self._content, self._versions = cloudpickle.dumps(kit), kit.versions()
        self._opened: Kit | str | None = None
        self._guards: dict[int, Guard] = {}  # For each of the worker's threads.

    def teardown(self, worker: object) -> None:
        for guard in list(self._guards.values()):
            guard.close()

    def guard(self, kit: Kit) -> Guard:
        thread = threading.get_ident()
        return self._guards.get(thread) or self._guards.setdefault(thread, Guard(kit))

    def opened(self) -> Kit | str:
        """The kit, or the reason why this worker would give other numbers than the driver."""
        with _OPENING:
            if self._opened is None:
                kit: Kit = pickle.loads(self._content)
                here = kit.versions()
                differences = [
                    f"it has {name} {here.get(name)}, and the driver {version}"
                    for name, version in self._versions.items()
                    if here.get(name) != version
                ]
                differences += kit.library.obstacles()
                self._opened = "; ".join(differences) or kit
            return self._opened


_OPENING = threading.Lock()


def block_of_cells(parcel: str, block: Block, is_guarded: bool) -> Report | Refusal:
    """The task. Its name is what Dask's dashboard shows."""
    worker = get_worker()
    plugin: Any = worker.plugins[parcel]
    if isinstance(kit := plugin.opened(), str):
        return Refusal(worker.address, kit)
    if not is_guarded:
        return work(kit, block)
    key = worker.get_current_task()
    guard: Guard = plugin.guard(kit)
    return guard.work(block, lambda step: worker.log_event(parcel, [key, *step]))
