"""No edit to user code is resumed into old results, and the stored copy reproduces the study."""

import codecs
import os
import shutil
import sys
from functools import partial

import pytest
import tomli_w
from helpers import make_theory_study, run_command, run_study_without_report, write_files

import orexis

THEORY_TEMPLATE = """
import functools, os, pathlib
import numpy as np
import orexis
{header}
class Mine(orexis.Theory):
    def setup(self, spec, owner, rng):
        {setup}
    def rewards(self, step, change):
        return {{"like": {gain} * step.consumed.sum(axis=1)}}
"""
DATA_PATH = "pathlib.Path(__file__).parent / '{}'"

# name: (the file with the gain, its text, the theory's header, its setup, its gain)
DEPENDENCIES = {
    "sibling": ("helper.py", "GAIN = {}", "import helper", "pass", "helper.GAIN"),
    "subdirectory": ("lib/values.py", "GAIN = {}", "from lib.values import GAIN", "pass", "GAIN"),
    "package": ("lib/__init__.py", "GAIN = {}", "import lib", "pass", "lib.GAIN"),
    "data at import": (
        "gain.txt",
        "{}",
        f"GAIN = np.loadtxt({DATA_PATH.format('gain.txt')})",
        "pass",
        "GAIN",
    ),
    "data in parent": (
        "../data/gain.txt",
        "{}",
        f"GAIN = np.loadtxt({DATA_PATH.format('../data/gain.txt')})",
        "pass",
        "GAIN",
    ),
    "data in setup": (
        "gain.txt",
        "{}",
        "",
        f"self.gain = np.loadtxt({DATA_PATH.format('gain.txt')})",
        "self.gain",
    ),
}


def assert_gain_is_one(results):
    assert results.episodes["return_like"].tolist() == results.episodes["pellets"].tolist()


@pytest.mark.parametrize("name", DEPENDENCIES)
@pytest.mark.parametrize("reference", ["theories/mine.py:Mine", "theories.mine:Mine"])
def test_edited_dependency_prevents_resume(tmp_path, name, reference, in_process):
    file_name, text, header, setup, gain = DEPENDENCIES[name]
    if reference.startswith("theories."):  # a module imports its siblings through its package
        header = header.replace("import helper", "from . import helper").replace(
            "from lib", "from .lib"
        )
        header = header.replace("import lib", "from theories import lib")
    project = tmp_path / "project"
    source = THEORY_TEMPLATE.format(header=header, setup=setup, gain=gain)
    study = tomli_w.dumps(make_theory_study(mine=reference))
    write_files(
        project,
        {"theories/mine.py": source, f"theories/{file_name}": text.format(1), "study.toml": study},
    )
    assert_gain_is_one(run_study_without_report(project / "study.toml", tmp_path / "out"))

    write_files(project, {f"theories/{file_name}": text.format(2)})
    with pytest.raises(orexis.OrexisError, match="another study"):
        run_study_without_report(project / "study.toml", tmp_path / "out", seeds=2)

    shutil.rmtree(project)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert_gain_is_one(run_study_without_report(moved / "study.toml", moved, seeds=2))
    assert_gain_is_one(orexis.probe(moved, "blockade", quiet=True))


def test_package_in_subdirectory_reaches_workers(tmp_path):
    source = THEORY_TEMPLATE.format(
        header="import lib.values", setup="pass", gain="lib.values.GAIN"
    )
    write_files(tmp_path, {"mine.py": source, "lib/values.py": "import lib.values\nGAIN = 1"})
    study = make_theory_study(mine=f"{tmp_path / 'mine.py'}:Mine")
    assert_gain_is_one(run_study_without_report(study, tmp_path / "out", workers=1))


def test_edited_module_on_python_path_prevents_resume(tmp_path):
    source = THEORY_TEMPLATE.format(
        header="from lab import config", setup="pass", gain="config.GAIN"
    )
    files = {
        "site/lab/__init__.py": "",
        "site/lab/theory.py": source,
        "site/lab/config.py": "GAIN = 1",
    }
    write_files(
        tmp_path, files | {"study.toml": tomli_w.dumps(make_theory_study(mine="lab.theory:Mine"))}
    )
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *sys.path])},
    }
    assert run_command("run", "study.toml", "--out", "out", **options).returncode == 0
    write_files(tmp_path, {"site/lab/config.py": "GAIN = 100"})
    refused = run_command("run", "study.toml", "--out", "out", "--set", "seeds=2", **options)
    assert (refused.returncode, "lab/config.py has changed" in refused.stderr) == (2, True)
    assert len(orexis.plan(tmp_path / "out/study.toml", tmp_path / "out")) == 0


def test_change_that_no_file_shows_prevents_resume(tmp_path, monkeypatch):
    source = THEORY_TEMPLATE.format(header="", setup="pass", gain="float(os.environ['TEST_GAIN'])")
    write_files(tmp_path, {"mine.py": source})
    study = make_theory_study(mine=f"{tmp_path / 'mine.py'}:Mine")
    monkeypatch.setenv("TEST_GAIN", "1")
    run_study_without_report(study, tmp_path / "out")
    monkeypatch.setenv("TEST_GAIN", "1.001")
    with pytest.raises(
        orexis.OrexisError, match="output 'reward like' on fixed inputs has changed"
    ):
        orexis.plan(study, tmp_path / "out")


def define_in_notebook(code, name):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace[name]


@pytest.mark.parametrize(
    ("header", "threshold"),
    [
        ("THRESHOLD = {}", "THRESHOLD"),
        ("get = functools.partial(max, {})", "get(0)"),
        ("def get(*, value={}): return value", "get()"),
        ("import types; config = types.SimpleNamespace(value={})", "config.value"),
        ("from scipy.special import logsumexp; VALUE = {}", "logsumexp([VALUE])"),
    ],
)
def test_edited_notebook_value_prevents_resume(tmp_path, header, threshold):
    """The threshold has no effect on short synthetic data, so only the code's digest shows it."""

    def create_study(value, prefix=""):
        source = THEORY_TEMPLATE.format(
            header=header.format(value), setup="pass", gain=f"(step.reward < {threshold})"
        )
        return make_theory_study(mine=define_in_notebook(prefix + source, "Mine"))

    run_study_without_report(create_study(1000), tmp_path)
    assert orexis.plan(create_study(1000, prefix="# moved down the cell\n\n"), tmp_path).empty
    with pytest.raises(orexis.OrexisError, match="code"):
        orexis.plan(create_study(2000), tmp_path)


def test_edited_partial_of_consumed_prevents_resume(tmp_path):
    def get_consumed(before, action, after, reward, info, amount):
        return amount

    def create_study(amount):
        world = {
            "name": "gymnasium",
            "id": "FrozenLake-v1",
            "consumed": partial(get_consumed, amount=amount),
        }
        return make_theory_study(random="vanilla") | {"world": world}

    run_study_without_report(create_study(1), tmp_path)
    assert orexis.plan(create_study(1), tmp_path).empty
    with pytest.raises(orexis.OrexisError, match="another study"):
        orexis.plan(create_study(2), tmp_path)


def test_line_endings_of_dependency_do_not_prevent_resume(tmp_path):
    source = THEORY_TEMPLATE.format(header="from lib.values import GAIN", setup="pass", gain="GAIN")
    write_files(tmp_path, {"mine.py": source, "lib/values.py": "GAIN = 1\n"})
    study = make_theory_study(mine=f"{tmp_path / 'mine.py'}:Mine")
    run_study_without_report(study, tmp_path / "out")
    for path in (tmp_path / "mine.py", tmp_path / "lib/values.py"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert len(run_study_without_report(study, tmp_path / "out", seeds=2).runs) == 2
