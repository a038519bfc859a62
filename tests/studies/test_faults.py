"""Killed commands, killed workers, failing runs and full disks."""

import os
import random
import signal
import subprocess
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
import tomli_w
from helpers import (
    OREXIS_COMMAND,
    UNTRAINED_STUDY,
    has_exited,
    list_run_directories,
    make_theory_study,
    run_command,
    run_study_without_report,
    wait_until,
)

import orexis
from orexis.execution.process_pool import ProcessPool
from orexis.execution.worker import MAX_ATTEMPT_COUNT

STUDY = UNTRAINED_STUDY | {"steps": 20_000, "seeds": 6, "agents": ["cue_only"]}


@pytest.fixture(scope="module")
def uninterrupted_episode_bytes(tmp_path_factory):
    directory = run_study_without_report(STUDY, tmp_path_factory.mktemp("uninterrupted")).directory
    return (directory / "episodes.parquet").read_bytes()


@pytest.fixture
def run_arguments(tmp_path):
    (tmp_path / "study.toml").write_text(tomli_w.dumps(STUDY))
    return ["run", str(tmp_path / "study.toml"), "--out", str(tmp_path / "out"), "--workers", "1"]


def test_resume_after_signals_matches_uninterrupted_run(
    tmp_path, run_arguments, uninterrupted_episode_bytes
):
    directory, rng = tmp_path / "out", random.Random(0)
    for signal_number in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        finished = list_run_directories(directory)
        process = psutil.Popen([*OREXIS_COMMAND, *run_arguments], stderr=subprocess.DEVNULL)
        wait_until(lambda finished=finished: len(list_run_directories(directory)) > len(finished))
        workers = process.children()
        time.sleep(rng.uniform(0, 0.3))
        process.send_signal(signal_number)
        assert process.wait(20) == (
            -signal_number if signal_number == signal.SIGKILL else 128 + signal_number
        )
        assert workers
        wait_until(lambda workers=workers: all(map(has_exited, workers)), 20)
        assert set(finished) < set(list_run_directories(directory))
    assert run_command(*run_arguments).returncode == 0
    assert (directory / "episodes.parquet").read_bytes() == uninterrupted_episode_bytes
    assert not list(directory.rglob(".unfinished-*"))


def test_killed_worker_is_replaced(tmp_path, run_arguments, uninterrupted_episode_bytes):
    process = psutil.Popen([*OREXIS_COMMAND, *run_arguments], stdout=subprocess.DEVNULL)
    wait_until(lambda: list_run_directories(tmp_path / "out"))
    process.children()[0].kill()
    assert process.wait(120) == 0
    assert (tmp_path / "out/episodes.parquet").read_bytes() == uninterrupted_episode_bytes


def test_crashing_task_does_not_affect_other_tasks():
    tasks = [lambda report_progress: os._exit(7), lambda report_progress: 42]
    with closing(ProcessPool(1)(tasks, lambda index, fraction: None)) as task_results:
        results = dict(task_results)
    assert f"died {MAX_ATTEMPT_COUNT} times, last with exit code 7" in results[0].error
    assert results[1].value == 42


def test_non_finite_reward_fails_only_its_run(tmp_path):
    class LateNan(orexis.Theory):
        def setup(self, spec, owner, rng):
            self.call_count = 0

        def rewards(self, step, change):
            self.call_count += 1
            return {"want": np.full(len(step.reward), np.nan if self.call_count == 100 else 0)}

    study = UNTRAINED_STUDY | {"seeds": [3], "agents": ["random", "late"]}
    study["agent"] = {"late": {"theory": LateNan, "learns": False}}
    with pytest.raises(
        orexis.RunFailed, match=r"late, seed 3: at step 400: .*'want' is not finite"
    ):
        orexis.run(study, tmp_path, workers=1, quiet=True)
    with pytest.warns(UserWarning, match="1 of 2 runs are missing: late, seed 3"):
        assert set(orexis.load(tmp_path).episodes["agent"]) == {"random"}
    assert "1 of 2 runs are missing: late, seed 3" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("file_name", ["state.npz", "block_0.parquet", "episodes.parquet"])
def test_full_disk_stops_study_and_keeps_stored_runs(tmp_path, file_name):
    class RedirectsWrite(orexis.Theory):
        """Links a file of the unfinished run to a device on which every write fails."""

        def learn(self, view, actions, step):
            for directory in tmp_path.glob("runs/.unfinished-*"):
                with suppress(FileExistsError):
                    (directory / file_name).symlink_to("/dev/full")

    study = make_theory_study(random="vanilla")
    expected = run_study_without_report(study, tmp_path).episodes
    with pytest.raises(orexis.RunFailed, match="is full"):
        run_study_without_report(
            study, tmp_path, **{"agent.full": {"theory": RedirectsWrite, "learns": False}}
        )
    assert orexis.load(tmp_path, partial=True).episodes.equals(expected)
    assert not list(tmp_path.rglob(".unfinished-*"))
