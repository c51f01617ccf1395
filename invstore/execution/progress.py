"""The progress bar."""

import html
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)


class Advance(Protocol):
    def __call__(self, count: int, /, added: int = 0) -> None:
        """So many more cells are done, and so many more are to be done."""


@contextmanager
def progress_bar(name: str, cells: int, show: bool | None) -> Iterator[Advance]:
    """A bar on stderr. By default it shows only where someone watches."""
    console = Console(stderr=True)
    if show is None:
        show = console.is_terminal or console.is_jupyter
    if show and console.is_jupyter:
        yield _notebook_bar(name, cells)
        return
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

        def advance(count: int, added: int = 0) -> None:
            nonlocal cells
            cells += added
            bar.update(task, advance=count, total=cells)

        yield advance


def _notebook_bar(name: str, cells: int) -> Advance:
    """Plain HTML. Rich's bar would need ipywidgets here, and would not draw its last state."""
    from IPython.display import DisplayHandle

    handle: Any = DisplayHandle()  # type: ignore[no-untyped-call]
    done, drawn = 0, time.monotonic()

    def content() -> dict[str, str]:
        text = f"{done:,}/{cells:,} cells"
        bar = f'{html.escape(name)} <progress value="{done}" max="{cells}"></progress> {text}'
        return {"text/html": bar, "text/plain": f"{name} {text}"}

    def advance(count: int, added: int = 0) -> None:
        nonlocal cells, done, drawn
        done, cells = done + count, cells + added
        if done >= cells or time.monotonic() - drawn > 0.2:
            handle.update(content(), raw=True)
            drawn = time.monotonic()

    handle.display(content(), raw=True)
    return advance
