"""A worker process, which reads pickled tasks from a pipe, and the parent's handle for it."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import IO, Any

from orexis.execution.garbage_collection import tune_garbage_collector
from orexis.execution.tasks import ProgressCallback, TaskResult, run_task
from orexis.jit.cache import get_jax_cache_directory

MAX_ATTEMPT_COUNT = 3

_THREAD_VARIABLES = ("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_WORKER_CODE = "from orexis.execution.worker import serve_tasks; serve_tasks()"


def get_worker_environment() -> dict[str, str]:
    """Return the environment variables of a worker.

    Each worker has one thread. With more, JAX is slower on small networks and rounds differently.
    """
    # The last occurrence of a flag wins, so the user's flags take precedence.
    xla_flags = f"--xla_cpu_prefer_vector_width=512 {os.environ.get('XLA_FLAGS', '')}".strip()
    return {
        **os.environ,
        **dict.fromkeys(_THREAD_VARIABLES, "1"),
        "JAX_PLATFORMS": "cpu",
        "JAX_ENABLE_X64": "0",
        "JAX_COMPILATION_CACHE_DIR": str(get_jax_cache_directory()),
        "XLA_FLAGS": xla_flags,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }


class Worker:
    """A child process that is started on first use and replaced if it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_stopped = False
        self._lock = threading.Lock()

    def execute_task(self, serialized_task: bytes, report_progress: ProgressCallback) -> TaskResult:
        """Run a result of `serialize_task`, retrying in a new process if the process dies."""
        for _ in range(MAX_ATTEMPT_COUNT):
            if (process := self._ensure_process()) is None:
                break
            assert process.stdin and process.stdout
            with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
                _send_message(process.stdin, serialized_task)
                while not isinstance(message := pickle.load(process.stdout), TaskResult):
                    report_progress(message)
                return message
            _kill_process(process)
        exit_code = self._process and self._process.returncode
        return TaskResult(
            error=f"its worker died {MAX_ATTEMPT_COUNT} times, last with exit code {exit_code}"
        )

    def stop_process(self) -> None:
        """Kill the process, and prevent a new one from starting."""
        with self._lock:
            self._is_stopped = True
            if self._process:
                _kill_process(self._process)

    def _ensure_process(self) -> subprocess.Popen[bytes] | None:
        with self._lock:
            if self._is_stopped:
                return None
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _WORKER_CODE],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=get_worker_environment(),
                )
            return self._process


def serve_tasks() -> None:
    """Run the worker's main loop. The pipes are hidden from tasks, whose output goes to stderr."""
    tune_garbage_collector()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    pending_tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read_requests() -> None:
        try:
            while True:
                pending_tasks.put(pickle.load(requests))
        finally:  # the pipe closes when the parent exits, even if it was killed
            os._exit(0)

    def run_next_task(report_progress: ProgressCallback) -> Any:
        return pickle.loads(pending_tasks.get())(report_progress)

    threading.Thread(target=read_requests, daemon=True).start()
    while True:
        result = run_task(run_next_task, partial(_send_message, replies))
        sys.stdout.flush()
        with suppress(BrokenPipeError):
            _send_message(replies, result)


def _send_message(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()
