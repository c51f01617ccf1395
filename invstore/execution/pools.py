"""Where blocks run: on Dask's scheduler in this process, or on a distributed cluster."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from dask.local import get_sync
from dask.task_spec import DataNode, Task

from invstore.errors import InvstoreError
from invstore.execution.backlog import Job
from invstore.execution.blocks import Block, Report, failure

if TYPE_CHECKING:
    from distributed import Client

Work = Callable[[Block], Report]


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
