"""Container limits, Slurm limits and the user's XLA flags."""

import os
from types import SimpleNamespace

import psutil
import pytest
from helpers import TINY_STUDY, write_files

import orexis
from orexis.execution import resources
from orexis.execution.process_pool import ProcessPool

MACHINE_CORE_COUNT, MACHINE_BYTES = 64, 256 * 2**30


@pytest.fixture(autouse=True)
def large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: MACHINE_CORE_COUNT)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=MACHINE_BYTES))
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("files", "variables", "expected"),
    [
        ({}, {}, (MACHINE_CORE_COUNT, MACHINE_BYTES)),
        (
            {"membership": "0::/", "cpu.max": "max 100000", "memory.max": "max"},
            {},
            (MACHINE_CORE_COUNT, MACHINE_BYTES),
        ),
        (
            {
                "membership": "0::/job/step",
                "job/cpu.max": "250000 100000",
                "job/step/memory.max": "4096",
            },
            {},
            (3, 4096),
        ),
        (
            {
                "membership": "3:cpu,cpuacct:/docker/1\n2:memory:/docker/1",
                "cpu/cpu.cfs_quota_us": "200000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "8192",
            },
            {},
            (2, 8192),
        ),
        ({}, {"SLURM_CPUS_PER_TASK": "4", "SLURM_MEM_PER_CPU": "100"}, (4, 400 * 2**20)),
        ({}, {"SLURM_CPUS_ON_NODE": "6", "SLURM_MEM_PER_NODE": "1000"}, (6, 1000 * 2**20)),
    ],
)
def test_limits_follow_cgroups_and_slurm(tmp_path, monkeypatch, files, variables, expected):
    write_files(tmp_path, files)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (resources.get_usable_core_count(), resources.get_usable_memory_bytes()) == expected


def test_run_rejects_study_that_exceeds_slurm_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(orexis.OrexisError, match=r"may use 0\.1 GB"):
        orexis.run(TINY_STUDY, tmp_path / "out")


def test_worker_keeps_user_xla_flags(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_max_isa=AVX2")
    tasks = [lambda report_progress: os.environ["XLA_FLAGS"]]
    ((_, result),) = ProcessPool(1)(tasks, lambda index, fraction: None)
    assert result.value == "--xla_cpu_prefer_vector_width=512 --xla_cpu_max_isa=AVX2"
