"""Runs tasks with a live progress bar on a terminal, and with periodic lines elsewhere."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from orexis.execution.tasks import Executor, Task, TaskResult

LINE_INTERVAL_SECONDS = 10
MIN_RATE_WINDOW_SECONDS = 3


def get_console(quiet: bool = False) -> Console:
    """Return a console that writes plain text to stderr, or nothing if `quiet`."""
    return Console(
        stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True
    )


def execute_tasks(
    executor: Executor, tasks: Sequence[Task], unit: str, quiet: bool
) -> Generator[tuple[int, TaskResult]]:
    """Yield the index and result of each of `tasks` as it ends. `unit` is their plural noun."""
    console = get_console(quiet)
    is_live = console.is_terminal or console.is_jupyter
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    running_fractions: dict[int, float] = {}
    first_sample: tuple[float, float] | None = None
    finished_count, last_line_time = 0, time.monotonic()

    def update_display() -> None:
        nonlocal first_sample, last_line_time
        now, completed = time.monotonic(), finished_count + sum(list(running_fractions.values()))
        first_sample = first_sample or (now, completed)  # excludes start-up and compilation
        elapsed, progress = now - first_sample[0], completed - first_sample[1]
        description = f"{finished_count} of {len(tasks)} {unit} done"
        if elapsed > MIN_RATE_WINDOW_SECONDS and progress > 0:
            remaining_seconds = (len(tasks) - completed) * elapsed / progress
            description += f", {timedelta(seconds=round(remaining_seconds))} left"
        bar.update(bar_id, completed=completed, description=description)
        if not is_live and now - last_line_time > LINE_INTERVAL_SECONDS:
            last_line_time = now
            console.print(description)

    def report_progress(index: int, fraction: float) -> None:
        running_fractions[index] = min(fraction, 0.99)
        update_display()

    with (
        Progress(*columns, console=console, transient=True, disable=quiet or not is_live) as bar,
        closing(executor(tasks, report_progress)) as results,
    ):
        bar_id = bar.add_task(f"starting {len(tasks)} {unit}", total=len(tasks))
        for index, result in results:
            finished_count += 1
            running_fractions.pop(index, None)
            update_display()
            yield index, result
