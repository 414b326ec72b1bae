"""A progress bar on standard error, for work that turns out to be long."""

from __future__ import annotations

import sys
import threading

from boltprof.cli.output import is_terminal

# Shorter work shows nothing, and does not pay for importing rich.
_DELAY_SECONDS = 0.4
_REFRESH_SECONDS = 0.1


class DelayedProgress:
    """A context whose value takes `(done, total)`. Until the first such call, the bar shows the `waiting` label."""

    def __init__(self, waiting: str, working: str) -> None:
        self._working = working
        self._state: tuple[str, int, int | None] = (waiting, 0, None)
        self._finished = threading.Event()
        self._painter = threading.Thread(target=self._paint, name="boltprof-progress", daemon=True)

    def __enter__(self) -> DelayedProgress:
        if is_terminal(sys.stderr):
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._painter.is_alive():
            self._painter.join()

    def __call__(self, done: int, total: int) -> None:
        self._state = (self._working, done, total)

    def _paint(self) -> None:
        if self._finished.wait(_DELAY_SECONDS):
            return

        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn

        console = Console(stderr=True)
        bar = Progress(
            "{task.description}",
            BarColumn(),
            TaskProgressColumn(),
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        if not console.is_interactive:
            return
        with bar:
            console.show_cursor()  # rich hides it, and a signal would leave the terminal so
            task = bar.add_task("", total=None)
            while True:
                label, done, total = self._state
                bar.update(task, description=label, completed=done, total=total, refresh=True)
                if self._finished.wait(_REFRESH_SECONDS):
                    break
