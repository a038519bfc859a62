"""Memory over many runs, and resuming after repeated kills."""

import json
import random
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import OREXIS_COMMAND, measure_command


def build_run_command(out: Path, workers: int, *settings: str) -> list[str]:
    set_arguments = [part for setting in settings for part in ("--set", setting)]
    return [
        *OREXIS_COMMAND,
        "run",
        "quick",
        "--out",
        str(out),
        "--workers",
        str(workers),
        *set_arguments,
    ]


def measure_many_runs(directory: Path) -> None:
    short_study = "steps=2000", "eval_episodes=1", "learner.games=8", "world.time_limit=100"
    seconds, memory = measure_command(
        *build_run_command(directory / "many", 2, "seeds=250", *short_study)
    )
    records = sorted(directory.glob("many/runs/*/run.json"), key=lambda path: path.stat().st_mtime)
    training = [json.loads(path.read_bytes())["seconds"]["train"] for path in records]
    print(f"{len(records):,} runs in {seconds:.0f} s. The first trained for {training[0]:.2f} s.")
    print(
        "  s per run, by tenth:",
        *(f"{np.median(tenth):.3f}" for tenth in np.array_split(training, 10)),
    )
    print(
        "  MB, by tenth of the time:",
        *(f"{max(tenth):.0f}" for tenth in np.array_split(memory, 10)),
    )


def measure_repeated_kills(directory: Path) -> None:
    study, rng = ("seeds=6", "steps=20_000", "eval_episodes=5"), random.Random(0)
    measure_command(*build_run_command(directory / "uninterrupted", 2, *study))

    def count_finished_runs() -> int:
        return len(list(directory.glob("killed/runs/[!.]*")))

    for kill_index in range(20):
        process = subprocess.Popen(
            build_run_command(directory / "killed", 2, *study), stderr=subprocess.DEVNULL
        )
        finished_count = count_finished_runs()
        while (
            kill_index % 4 == 0 and count_finished_runs() == finished_count < 24
        ):  # so that some kills occur between runs
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 5 if kill_index % 4 else 0.7))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    finished_count = count_finished_runs()
    measure_command(*build_run_command(directory / "killed", 2, *study))
    uninterrupted, killed = (
        (directory / f"{name}/episodes.parquet").read_bytes()
        for name in ("uninterrupted", "killed")
    )
    print(f"20 kills, during which {finished_count} of 24 runs finished.")
    print(f"Results are byte-identical: {uninterrupted == killed}")


if __name__ == "__main__":
    for benchmark in (measure_many_runs, measure_repeated_kills):
        with tempfile.TemporaryDirectory() as temporary_directory:
            benchmark(Path(temporary_directory))
