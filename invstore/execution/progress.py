"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress_bar(name: str, cells: int, show: bool | None) -> Iterator[Callable[[int], None]]:
    """A function that advances a bar on stderr. By default it shows only where someone watches."""
    console = Console(stderr=True)
    if show is None:
        show = console.is_terminal or console.is_jupyter
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.completed:,}/{task.total:,} cells"),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not show,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(name, total=cells)
        yield lambda count: bar.advance(task, count)
