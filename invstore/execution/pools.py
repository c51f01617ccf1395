"""Where blocks run: in this process, in guarded ones, or on a distributed cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Protocol

from dask.local import get_sync
from dask.task_spec import DataNode, Task

from invstore import interrupts
from invstore.execution.backlog import Job
from invstore.execution.blocks import Block, Kit, Report, work
from invstore.execution.clients import local_cluster
from invstore.execution.lanes import Step
from invstore.execution.processes import Processes

if TYPE_CHECKING:
    from distributed import Client


class Pool(Protocol):
    @property
    def room(self) -> int:
        """How many more blocks it would take now."""

    @property
    def busy(self) -> bool: ...

    def submit(self, job: Job, block: Block) -> None: ...

    def collect(self) -> tuple[Job, Report | Step | None] | None:
        """Waits a moment for any one block to end, or to be slow at a step.

        A job that comes with neither is to be submitted again.
        """


class Inline:
    """One worker, which is this process."""

    def __init__(self, kit: Kit) -> None:
        self._work = partial(work, kit)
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


@contextmanager
def pool_of(kit: Kit, client: Client | None, processes: int) -> Iterator[Pool]:
    """The client's workers, or that many local ones.

    One local worker is this process, unless its cells need a guard.
    """
    if not client and kit.needs_guard:
        with Processes(kit, processes) as pool:
            yield pool
        return
    if not client and processes == 1:
        yield Inline(kit)
        return
    with ExitStack() as stack:
        client = client or stack.enter_context(local_cluster(processes))
        from invstore.execution.cluster import Cluster

        checkpoint = stack.enter_context(interrupts.deferred())
        yield stack.enter_context(Cluster(kit, client, checkpoint))
