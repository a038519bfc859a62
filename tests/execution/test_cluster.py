"""Studies, probes and assays on a Dask cluster on the loopback interface."""

import os
import subprocess
import sys
from contextlib import suppress
from unittest import mock

import psutil
import pytest
import tomli_w
from distributed import Client, LocalCluster
from helpers import (
    EXAMPLES,
    OREXIS_COMMAND,
    has_exited,
    list_run_directories,
    make_theory_study,
    run_in_process,
    run_study_without_report,
    wait_until,
    write_files,
)

import orexis
from orexis.execution.process_pool import ProcessPool

STUDY = make_theory_study(cues="salience") | {"steps": 20_000, "seeds": 6}


@pytest.fixture(scope="module")
def expected_episodes(tmp_path_factory):
    return run_study_without_report(STUDY, tmp_path_factory.mktemp("local")).episodes


@pytest.fixture
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        LocalCluster(n_workers=0, processes=False, **loopback) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def start_worker(client):
    processes = []

    def start_process(*extra_paths):
        command = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            client.scheduler.address,
            "--host",
            "127.0.0.1",
        ]
        command += [
            "--dashboard-address",
            "127.0.0.1:0",
            "--no-dashboard",
            "--no-nanny",
            "--nthreads",
            "1",
        ]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([*map(str, extra_paths), *sys.path])
        }
        processes.append(psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL))
        return processes[-1]

    yield start_process
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def other_version_path(tmp_path):
    """A directory that makes a process see another version of Gymnasium."""
    metadata_text = "Metadata-Version: 2.1\nName: gymnasium\nVersion: 0.0.1\n"
    write_files(tmp_path, {"site/gymnasium-0.0.1.dist-info/METADATA": metadata_text})
    return tmp_path / "site"


def test_study_survives_lost_and_incompatible_workers(
    client, start_worker, other_version_path, tmp_path, expected_episodes
):
    (tmp_path / "study.toml").write_text(tomli_w.dumps(STUDY))
    first_worker, directory, log_path = start_worker(), tmp_path / "out", tmp_path / "log"
    client.wait_for_workers(1)
    arguments = [
        "run",
        tmp_path / "study.toml",
        "--out",
        directory,
        "--scheduler",
        client.scheduler.address,
    ]
    with log_path.open("w") as log:
        process = subprocess.Popen([*OREXIS_COMMAND, *arguments], stderr=log)
    try:
        wait_until(
            lambda: list_run_directories(directory) and list(directory.glob("runs/.unfinished-*"))
        )
        children = first_worker.children()
        first_worker.kill()
        assert children
        wait_until(lambda: all(map(has_exited, children)), 20)
        wait_until(lambda: "no worker that can be used" in log_path.read_text(), 30)
        start_worker(other_version_path)
        wait_until(lambda: "is not used: it has gymnasium 0.0.1" in log_path.read_text(), 60)
        start_worker()
        assert process.wait(120) == 0
    finally:
        process.kill()
    assert orexis.load(directory).episodes.equals(expected_episodes)
    assert not list(directory.rglob(".unfinished-*"))
    with pytest.raises(orexis.OrexisError, match=r"has gymnasium 0\.0\.1"):
        orexis.run(STUDY, tmp_path / "other", scheduler=client, quiet=True)


def test_probe_and_assay_match_local_results(client, start_worker, tmp_path):
    start_worker()
    study = make_theory_study(craving=f"{EXAMPLES / 'craving.py'}:Craving")
    for name in ("cluster", "local"):
        run_study_without_report(study, tmp_path / name)
    options = {"agents": ["vanilla"], "subjects": 5, "quiet": True}
    with mock.patch.object(ProcessPool, "__call__", side_effect=AssertionError("ran locally")):
        probe = orexis.probe(tmp_path / "cluster", "no_cues", scheduler=client, quiet=True)
        assay = orexis.assay("maze", tmp_path / "assay", scheduler=client, **options)
    with run_in_process():
        assert probe.episodes.equals(
            orexis.probe(tmp_path / "local", "no_cues", quiet=True).episodes
        )
        assert assay.subjects.equals(orexis.assay("maze", **options).subjects)
