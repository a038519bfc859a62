"""Tasks that are shared between this process and a helper."""

import os
import threading
from contextlib import closing
from functools import partial

import pytest
from helpers import wait_until

from orexis.execution.helper_pool import HelperPool


@pytest.fixture
def pool():
    with closing(HelperPool(1, "json")) as pool:
        yield pool


def submit_to_helper(pool, task):
    """Keeps this process in a local task until the helper has taken `task`."""
    future = pool.submit_task(task)
    pool.submit_task(partial(wait_until, lambda: not pool._shared, 60), is_local=True)
    pool.complete_tasks()
    return future.result()


def test_helper_runs_shared_task_but_no_local_task(pool):
    local = pool.submit_task(os.getpid, is_local=True)
    assert submit_to_helper(pool, os.getpid) != local.result() == os.getpid()


def test_task_that_kills_the_helper_is_repeated_here(pool):
    parent_pid = os.getpid()
    assert submit_to_helper(pool, lambda: os.getpid() == parent_pid or os._exit(1)) is True


def test_task_that_cannot_be_pickled_is_repeated_here(pool):
    assert submit_to_helper(pool, threading.Lock().acquire) is True


def test_exception_keeps_its_type(pool):
    with pytest.raises(ZeroDivisionError):
        submit_to_helper(pool, partial(divmod, 1, 0))


@pytest.mark.parametrize("helper_count", [0, 2])
def test_each_future_has_the_result_of_its_task(helper_count):
    with closing(HelperPool(helper_count, "json")) as pool:
        futures = [pool.submit_task(partial(pow, number, 2)) for number in range(50)]
        pool.complete_tasks()
    assert [future.result() for future in futures] == [number**2 for number in range(50)]
