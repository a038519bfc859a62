"""Process pool with crash isolation.

A worker crash affects only its current task, and every worker exits when the parent process exits.
The standard library's pool fails every task after one crash, and re-runs the user's script in
each worker.
"""

import queue
import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial

from orexis.execution.tasks import Task, TaskResult
from orexis.execution.worker import Worker
from orexis.plugins.serialization import serialize_task
from orexis.plugins.user_errors import format_user_error


@dataclass(frozen=True)
class ProcessPool:
    """The executor for this machine."""

    worker_count: int

    def __call__(
        self, tasks: Sequence[Task], report_progress: Callable[[int, float], None]
    ) -> Generator[tuple[int, TaskResult]]:
        pending_indices = iter(range(len(tasks)))
        results: queue.SimpleQueue[tuple[int, TaskResult]] = queue.SimpleQueue()
        is_stopping = threading.Event()

        def dispatch_tasks(worker: Worker) -> None:
            for index in pending_indices:
                if is_stopping.is_set():
                    return
                try:
                    serialized_task = serialize_task(tasks[index])
                    result = worker.execute_task(serialized_task, partial(report_progress, index))
                except Exception as error:
                    result = TaskResult(error=format_user_error(error))
                results.put((index, result))

        workers = [Worker() for _ in range(min(self.worker_count, len(tasks)))]
        try:
            for worker in workers:
                threading.Thread(target=dispatch_tasks, args=[worker], daemon=True).start()
            for _ in tasks:
                yield results.get()
        finally:
            is_stopping.set()
            for worker in workers:
                worker.stop_process()
