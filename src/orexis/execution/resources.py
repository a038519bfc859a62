"""The CPU cores and memory that this process may use, within container and Slurm limits."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from orexis.errors import OrexisError

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")


def get_usable_core_count() -> int:
    """Return the smallest of the CPU affinity, the cgroup quota and the Slurm allocation."""
    limits: list[float] = [os.process_cpu_count() or 1]
    for directory in _list_cgroup_directories("cpu"):
        version_1 = [
            *_read_numbers(directory / "cpu.cfs_quota_us"),
            *_read_numbers(directory / "cpu.cfs_period_us"),
        ]
        for numbers in (_read_numbers(directory / "cpu.max"), version_1):
            if len(numbers) == 2:  # the quota is "max" or -1 if there is none
                limits.append(numbers[0] / numbers[1])
    if slurm_core_count := _get_slurm_core_count():
        limits.append(slurm_core_count)
    return max(1, math.ceil(min(limits)))


def get_usable_memory_bytes() -> int:
    """Return the smallest of the physical memory, the cgroup limit and the Slurm allocation."""
    limits = [psutil.virtual_memory().total]
    for directory in _list_cgroup_directories("memory"):
        limits += _read_numbers(directory / "memory.max")
        limits += _read_numbers(directory / "memory.limit_in_bytes")
    megabytes_per_core = _get_integer_variable("SLURM_MEM_PER_CPU")
    core_count = _get_integer_variable("SLURM_CPUS_ON_NODE") or _get_slurm_core_count()
    if megabytes := _get_integer_variable("SLURM_MEM_PER_NODE") or megabytes_per_core * core_count:
        limits.append(megabytes * 2**20)
    return min(limits)


def resolve_worker_count(requested_count: int | None) -> int:
    """Return `requested_count`, or the number of usable cores if it is None."""
    if requested_count is not None and requested_count < 1:
        raise OrexisError(f"workers must be at least 1; got {requested_count}.")
    return requested_count or get_usable_core_count()


def _get_slurm_core_count() -> int:
    return _get_integer_variable("SLURM_CPUS_PER_TASK") or _get_integer_variable(
        "SLURM_CPUS_ON_NODE"
    )


def _get_integer_variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdigit() else 0


def _list_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors, in both the v1 and the v2 hierarchy."""
    if not CGROUP_MEMBERSHIP_FILE.exists():
        return
    for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines():
        _, controllers, cgroup = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount_point = CGROUP_ROOT / controller if controllers else CGROUP_ROOT
            relative_path = Path(cgroup.lstrip("/"))
            yield from (mount_point / path for path in (relative_path, *relative_path.parents))


def _read_numbers(path: Path) -> list[int]:
    try:
        return [int(word) for word in path.read_text().split() if word.isdigit()]
    except OSError:
        return []
