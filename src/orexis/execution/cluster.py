"""The executor for a Dask cluster. Each Dask thread drives a `Worker`, as the process pool does."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from orexis.errors import OrexisError, make_missing_extra_error
from orexis.execution.progress import get_console
from orexis.execution.tasks import Task, TaskResult
from orexis.execution.worker import Worker
from orexis.plugins.serialization import serialize_task
from orexis.storage.files import use_temporary_path
from orexis.storage.job_store import OPTIONAL_PACKAGES, get_package_versions

POLL_INTERVAL_SECONDS = 1.0
RESULT_TIMEOUT_SECONDS = 10.0

_workers: dict[tuple[Path, int], Worker] = {}
"""In a Dask worker: the child process for each marker file and thread."""


@contextmanager
def connect_client(scheduler: Any) -> Iterator[Any]:
    """Yield a client for the address `scheduler`. A `Client` is yielded as it is, and left open."""
    if not find_spec("distributed"):
        raise make_missing_extra_error("A scheduler", "cluster")
    from distributed import Client

    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OrexisError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client


@dataclass(frozen=True)
class ClusterExecutor:
    """Runs tasks through `client`. Its workers must be able to write to `shared_directory`."""

    client: Any
    shared_directory: Path

    def __call__(
        self, tasks: Sequence[Task], report_progress: Callable[[int, float], None]
    ) -> Generator[tuple[int, TaskResult]]:
        if not tasks:
            return
        with use_temporary_path(self.shared_directory.resolve()) as marker_path:
            marker_path.touch()
            dispatcher = _Dispatcher(self.client, tasks, marker_path)
            try:
                yield from dispatcher.collect_results()
            finally:
                with suppress(Exception):
                    self.client.cancel(list(dispatcher.submissions))
                    self.client.run(_stop_workers, marker_path, on_error="ignore")


class _Dispatcher:
    """Submits every task to any worker. A task that a worker rejects goes to a compatible one."""

    def __init__(self, client: Any, tasks: Sequence[Task], marker_path: Path) -> None:
        self.client = client
        self.tasks = tasks
        self.marker_path = marker_path
        self.submissions: dict[Any, int] = {}
        """The task index of each future that has not been collected."""
        self.pinned_addresses: dict[Any, str] = {}
        self.rejected_indices: list[int] = []
        self.incompatibilities: dict[str, str | None] = {}
        """For each worker address: why it cannot run tasks, or None if it can."""
        self.done_futures: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.is_waiting = False

    def collect_results(self) -> Iterator[tuple[int, TaskResult]]:
        while not (thread_counts := self._find_compatible_workers()) and not self.incompatibilities:
            self._report_waiting(thread_counts)
            time.sleep(POLL_INTERVAL_SECONDS)
        for address, reason in self.incompatibilities.items():
            if reason:
                raise OrexisError(f"The worker at {address} {reason}.")
        for index in range(len(self.tasks)):
            self._submit_task(index)
        while self.submissions or self.rejected_indices:
            with suppress(queue.Empty):
                future = self.done_futures.get(timeout=POLL_INTERVAL_SECONDS)
                if future in self.submissions:
                    yield from self._collect_future(future)
            if self.done_futures.empty() and (self.submissions or self.rejected_indices):
                self._reassign_tasks()

    def _submit_task(self, index: int, address: str | None = None) -> None:
        arguments = serialize_task(self.tasks[index]), self.marker_path, get_package_versions()
        future = self.client.submit(
            _execute_task, *arguments, pure=False, priority=-index, workers=address and [address]
        )
        self.submissions[future] = index
        if address:
            self.pinned_addresses[future] = address
        future.add_done_callback(self.done_futures.put)

    def _collect_future(self, future: Any) -> Iterator[tuple[int, TaskResult]]:
        """Yield the result of `future`, or queue its task again if a worker rejected or lost it."""
        index = self.submissions.pop(future)
        pinned_address = self.pinned_addresses.pop(future, None)
        try:
            result = future.result(RESULT_TIMEOUT_SECONDS)
        except TimeoutError:
            result = "left before its result was collected"
        except ImportError as error:
            result = f"cannot import Orexis: {error}"
        except Exception as error:  # for example, every Dask worker that ran it died
            result = TaskResult(error=f"{type(error).__name__}: {error}")
        future.release()
        if isinstance(result, TaskResult):
            yield index, result
        else:
            self.rejected_indices.append(index)
            self.incompatibilities.pop(pinned_address or "", None)

    def _reassign_tasks(self) -> None:
        previous_addresses = set(self.incompatibilities)
        thread_counts = self._find_compatible_workers()
        for address, reason in self.incompatibilities.items():
            if reason and address not in previous_addresses:
                get_console().print(f"The worker at {address} is not used: it {reason}.")
        self._report_waiting(thread_counts)
        for future, address in list(self.pinned_addresses.items()):
            if address not in thread_counts:
                del self.pinned_addresses[future]
                self.rejected_indices.append(self.submissions.pop(future))
                future.cancel()
        pinned_counts = Counter(self.pinned_addresses.values())
        self.rejected_indices.sort(reverse=True)
        for address, thread_count in thread_counts.items():
            for _ in range(min(thread_count - pinned_counts[address], len(self.rejected_indices))):
                self._submit_task(self.rejected_indices.pop(), address)

    def _find_compatible_workers(self) -> dict[str, int]:
        """Check each new worker, and return the thread count of each compatible one."""
        thread_counts: dict[str, int] = self.client.nthreads()
        if new_addresses := list(thread_counts.keys() - self.incompatibilities.keys()):
            arguments = self.marker_path, get_package_versions()
            answers = self.client.run(
                find_worker_incompatibility, *arguments, workers=new_addresses, on_error="return"
            )
            for address, answer in answers.items():
                if isinstance(answer, ImportError | AttributeError):
                    self.incompatibilities[address] = f"cannot import this Orexis: {answer}"
                elif not isinstance(answer, Exception):  # otherwise it left, or is asked again
                    self.incompatibilities[address] = answer
        return {
            address: thread_count
            for address, thread_count in thread_counts.items()
            if self.incompatibilities.get(address, "unchecked") is None
        }

    def _report_waiting(self, thread_counts: Mapping[str, int]) -> None:
        if not thread_counts and not self.is_waiting:
            get_console().print(
                "The cluster has no worker that can be used. Waiting for one to join."
            )
        self.is_waiting = not thread_counts


def find_worker_incompatibility(marker_path: Path, versions: Mapping[str, str]) -> str | None:
    """Return why this Dask worker cannot run tasks, or None.

    It must be able to write to `marker_path`, and have the package `versions` of the client.
    """
    try:
        marker_path.open("r+b").close()
    except OSError:
        return f"cannot write to {marker_path.parent}; give a directory that all workers share"
    for package, expected in versions.items():
        actual = get_package_versions().get(package)
        if actual != expected and (actual or package not in OPTIONAL_PACKAGES):
            return f"has {package} {actual}, and this machine has {expected}"
    return None


def _execute_task(
    serialized_task: bytes, marker_path: Path, versions: Mapping[str, str]
) -> TaskResult | str:
    """Return the task's result, or the reason why this worker rejects it."""
    if reason := find_worker_incompatibility(marker_path, versions):
        return reason
    for stale_path in {path for path, _ in list(_workers) if not path.exists()}:
        _stop_workers(stale_path)
    worker = _workers.setdefault((marker_path, threading.get_ident()), Worker())
    return worker.execute_task(serialized_task, lambda fraction: None)


def _stop_workers(marker_path: Path) -> None:
    for key in [key for key in list(_workers) if key[0] == marker_path]:
        if worker := _workers.pop(key, None):
            worker.stop_process()
