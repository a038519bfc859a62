"""The command line."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import DATA, EXAMPLES, run_command, write_files

import orexis


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "papr"], "Did you mean 'paper'"),
        (["run", "quick", "--set", "steps"], "KEY=VALUE"),
        (["run", "quick", "--set", "seeds=" + "[" * 2000], "nested more than"),
        (["run", "quick", "--workers", "0"], "at least 1"),
        (["report", "."], "contains no Orexis results"),
        (
            ["report", ".", "--metric", "a.py:speed", "--metric", "b.py:speed"],
            "Two metrics are named 'speed'",
        ),
        (["watch", ".", "--agent", "hull", "--out", "episode.avi"], "must end in .gif"),
        (["assay", "--agent", "tripartit"], "Did you mean 'tripartite'"),
        (["assay", "--set", "agents=hull,vigor"], "'vigor'. Did you mean 'vigour'"),
        (
            ["fit", EXAMPLES / "gonogo.toml", "--set", "agents=q_learning,vigor"],
            "'vigor'. Did you mean 'vigour'",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_invalid_input_exits_2_with_one_line(tmp_path, arguments, message):
    process = run_command(*arguments, cwd=tmp_path)
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (2, "", 1)
    assert message in process.stderr
    assert not list(tmp_path.iterdir())


def test_new_writes_valid_study_and_overwrites_nothing(tmp_path):
    (tmp_path / "link.toml").symlink_to("absent.toml")
    exit_codes = [
        run_command("new", name, cwd=tmp_path).returncode
        for name in ("s.toml", "s.toml", "link.toml")
    ]
    assert exit_codes == [0, 2, 2]
    assert "20 runs to do" in run_command("run", "s.toml", "--dry-run", cwd=tmp_path).stdout
    assert {path.name for path in tmp_path.iterdir()} == {"s.toml", "link.toml"}


def test_list_names_every_kind_of_definition():
    assert {"paper", "hull", "cue_only", "craftax", "dqn", "salt"} <= set(
        run_command("list").stdout.split()
    )


def test_cp1252_output_keeps_minus_signs(tmp_path):
    directory = shutil.copytree(DATA / "format_1_gymnasium", tmp_path / "κ")
    write_files(tmp_path, {"metrics.py": "def negative(steps): return -1.5"})
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = run_command(
        "report",
        directory,
        "--metric",
        "metrics.py:negative",
        cwd=tmp_path,
        env=environment,
        encoding="cp1252",
    )
    assert process.returncode == 0, process.stderr
    assert "-1.50" in process.stdout


def test_help_imports_no_numerical_library():
    code = "import sys, orexis.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in modules
    assert not {"numpy", "pandas", "jax", "numba", "pydantic"} & set(modules)


def test_dir_lists_public_names():
    assert {"run", "Theory", "Model", "check_model"} <= set(dir(orexis))
    assert all(callable(getattr(orexis, name)) for name in orexis.__all__)
