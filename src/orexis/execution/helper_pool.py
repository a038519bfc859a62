"""Shares short tasks between this process and helper processes.

A helper takes no task until its imports are complete, so its start-up never delays the caller. A
task that fails in a helper is repeated in this process, which then raises the exception itself.
"""

import importlib
import queue
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from orexis.execution.tasks import ProgressCallback, Task, TaskResult
from orexis.execution.worker import Worker
from orexis.plugins.serialization import serialize_task

type _Submission = tuple[Callable[[], Any], Future[Any]]


class HelperPool:
    """`helper_count` processes that import `module_name` at once. The caller closes the pool."""

    def __init__(self, helper_count: int, module_name: str) -> None:
        self._workers = [Worker() for _ in range(helper_count)]
        self._shared: deque[_Submission] = deque()
        self._local: deque[_Submission] = deque()
        self._replies: queue.SimpleQueue[tuple[_Submission, TaskResult]] = queue.SimpleQueue()
        self._wakeups = threading.Semaphore(0)
        self._unfinished_count = 0
        self._is_closed = False
        for worker in self._workers:
            threading.Thread(
                target=self._dispatch_tasks, args=[worker, module_name], daemon=True
            ).start()

    def submit_task[Value](
        self, task: Callable[[], Value], is_local: bool = False
    ) -> Future[Value]:
        """Return the future result of `task`, which is available after `complete_tasks`.

        A task that `is_local` runs in this process. Any other must be safe to repeat.
        """
        future = Future[Value]()
        (self._local if is_local else self._shared).append((task, future))
        self._unfinished_count += 1
        self._wakeups.release()
        return future

    def complete_tasks(self) -> None:
        """Run tasks until all are done. This process takes the oldest, and a helper the newest."""
        while self._unfinished_count:
            try:
                (task, future), result = (self._local or self._shared).popleft(), None
            except IndexError:
                (task, future), result = self._replies.get()
            future.set_result(task() if result is None or result.error else result.value)
            self._unfinished_count -= 1

    def close(self) -> None:
        self._is_closed = True
        for worker in self._workers:
            self._wakeups.release()
            worker.stop_process()

    def _dispatch_tasks(self, worker: Worker, module_name: str) -> None:
        _execute_in_worker(worker, partial(_import_module, module_name))
        while self._wakeups.acquire() and not self._is_closed:
            with suppress(IndexError):  # the caller has taken the task
                submission = self._shared.pop()
                result = _execute_in_worker(worker, partial(_call_task, submission[0]))
                self._replies.put((submission, result))


def _execute_in_worker(worker: Worker, task: Task) -> TaskResult:
    try:
        return worker.execute_task(serialize_task(task), lambda fraction: None)
    except Exception as error:
        return TaskResult(error=repr(error))


def _import_module(name: str, report_progress: ProgressCallback) -> None:
    importlib.import_module(name)


def _call_task(task: Callable[[], Any], report_progress: ProgressCallback) -> Any:
    return task()
