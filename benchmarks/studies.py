"""Whole `orexis run` commands: one worker against two, and `--dry-run`'s estimate of each."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import OREXIS_COMMAND, measure_command

EXAMPLES = Path(__file__).parent.parent / "examples"
STUDIES = {
    "quick": (["quick"], (2, 1)),
    "paper, 2 seeds": (["paper", "--set", "seeds=2"], (2, 1)),
    "256-256": (
        ["quick", "--set", "learner.hidden=[256,256]", "--set", "agents=zhang,curiosity"],
        (2,),
    ),
    "grid": ([EXAMPLES / "grid.toml", "--set", "seeds=2"], (2,)),
}
"""The arguments of each study, and its worker counts."""


def predict_seconds(command: list) -> float:
    output = subprocess.check_output([*map(str, command), "--dry-run"], text=True)
    return pd.Timedelta(re.search(r"time (.+) on", output)[1]).total_seconds()


def main(directory: Path) -> None:
    for name in sys.argv[1:] or STUDIES:
        arguments, worker_counts = STUDIES[name]
        for worker_count in worker_counts:
            out = directory / f"{name}_{worker_count}"
            command = [*OREXIS_COMMAND, "run", *arguments, "--out", out, "--workers", worker_count]
            predicted, (seconds, _) = predict_seconds(command), measure_command(*command)
            print(
                f"{name}, {worker_count} workers: {seconds:.1f} s; "
                f"estimated {predicted:.0f} s ({predicted / seconds - 1:+.0%})",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
