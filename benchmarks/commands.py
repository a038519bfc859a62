"""Time and memory of each operation, as a command and from Python, on an input and ten times it.

Each measurement is a new process, with compiled code cached. Arguments select operations; every
one but `assay` and `fit` needs `run`.
"""

import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from common import OREXIS_COMMAND, measure_command

SCALES = (1, 10)
OPERATIONS = {
    "run": ("run study.toml --out study", "run('study.toml', 'study')"),
    "report": ("report study", "report('study')"),
    "probe": ("probe study --probe hunger", "probe('study', 'hunger')"),
    "watch": ("watch study --agent zhang --out game.gif", "watch('study', 'zhang', 0, 'game.gif')"),
    "load": (None, "load('study').episodes"),
    "load_agent": (None, "load('study').load_agent('zhang', 0).select_action([0] * 128)"),
    "assay": ("assay assay.toml --out assay", "assay('assay.toml', out='assay')"),
    "fit": ("fit fit.toml --out fit", "fit('fit.toml', out='fit')"),
}


def write_inputs(directory: Path, scale: int) -> None:
    """Write a study, an assay and a fit with `scale` times the seeds and subjects."""
    examples = runpy.run_path(Path(__file__).parent.parent / "examples/simulate_subjects.py")
    rng = np.random.default_rng(1)
    subjects = [
        examples["simulate_go_nogo"](rng, 160, *rng.uniform([2, 0, 0, 0.1], [6, 1, 1, 0.4]))
        for _ in range(24 * scale)
    ]
    pd.concat(dict(enumerate(subjects)), names=["subject", "row"]).to_csv(directory / "trials.csv")
    files = {
        "study": {
            "agents": ["homeostatic", "zhang"],
            "seeds": scale,
            "steps": 100_000,
            "eval_episodes": 30,
        },
        "assay": {"paradigms": ["salt", "blocking", "transfer"], "subjects": 500 * scale},
        "fit": {
            "data": "trials.csv",
            "agents": ["q_learning", "pavlovian_bias"],
            "idle_action": 0,
            "columns": {"stimulus": "cue", "action": "go"},
        },
    }
    for name, settings in files.items():
        (directory / f"{name}.toml").write_text(tomli_w.dumps(settings))


def build_command(operation: str, interface: str) -> list[str] | None:
    arguments, call = OPERATIONS[operation]
    if interface == "python":
        return [sys.executable, "-c", f"import orexis; orexis.{call}"]
    return arguments and [*OREXIS_COMMAND, *arguments.split()]


def main(root: Path) -> None:
    directories = {
        (interface, scale): root / f"{interface}_{scale}"
        for interface in ("command", "python")
        for scale in SCALES
    }
    for (_, scale), directory in directories.items():
        directory.mkdir()
        write_inputs(directory, scale)
    measure_command(*OREXIS_COMMAND, "run", "command_1/study.toml", "--out", "cache", cwd=root)
    print(f"{'':<12}", *(f"{f'{interface}, {scale}×':>18}" for interface, scale in directories))
    for operation in sys.argv[1:] or OPERATIONS:
        print(f"{operation:<12}", end="")
        for (interface, _), directory in directories.items():
            result = ""
            if command := build_command(operation, interface):
                seconds, megabytes = measure_command(*command, cwd=directory)
                result = f"{seconds:.1f} s {max(megabytes):>5,.0f} MB"
            print(f" {result:>18}", end="", flush=True)
        print()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
