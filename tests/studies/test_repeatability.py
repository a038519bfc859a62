"""The same settings give the same numbers."""

import numpy as np
import pytest
from helpers import TINY_STUDY, make_theory_study, run_study_without_report, select_evaluation

import orexis


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_study_without_report(TINY_STUDY, tmp_path_factory.mktemp("first"), workers=1)


@pytest.mark.parametrize("engine", ["native", "ale"])
def test_episode_bytes_are_independent_of_engine_and_workers(results, tmp_path, engine):
    run_study_without_report(TINY_STUDY, tmp_path, workers=2, **{"world.engine": engine})
    assert (tmp_path / "episodes.parquet").read_bytes() == (
        results.directory / "episodes.parquet"
    ).read_bytes()


def test_each_run_evaluates_all_episodes_differently(results):
    episodes = select_evaluation(results).groupby(["agent", "seed"])
    assert episodes["episode"].agg(tuple).tolist() == [(0, 1, 2)] * 4
    assert episodes["lifetime"].agg(tuple).nunique() == 4


def test_steps_sum_to_episode_row(results):
    row = select_evaluation(results).query("agent == 'salience'").iloc[-1]
    steps = results.steps("salience", row["seed"], row["episode"])
    assert steps["step"].tolist() == list(range(row["lifetime"]))
    totals = steps[["points", "consumed_pellet", "reward_like", "reward_extrinsic"]].sum()
    assert totals.tolist() == row[["score", "pellets", "return_like", "return_extrinsic"]].tolist()
    assert row["return_total"] == row["return_like"] + row["return_extrinsic"]
    np.testing.assert_allclose(steps["bias_left"], steps["kappa"] * steps["cue_left"], rtol=1e-6)
    assert steps["ram_10"].equals(steps["x"])


@pytest.mark.parametrize(
    "overrides", [{}, {"world.random_start_steps": 4}, {"world.random_start_steps": 0}], ids=str
)
def test_forced_steps_are_marked(tmp_path, overrides):
    class AlwaysLeft(orexis.Theory):
        def bias(self, view, body):
            return np.eye(5)[np.full(len(self.owner), 3)]

    study = make_theory_study(left=AlwaysLeft) | {"eval_episodes": 100}
    results = run_study_without_report(study, tmp_path, **{"learner.eval_epsilon": 0}, **overrides)
    steps = results.steps("left", 0)
    forced_counts = steps.groupby("episode")["forced"].transform("sum")
    assert steps["forced"].equals(steps["step"] < forced_counts)
    assert (forced_counts.min(), forced_counts.max()) == (
        0,
        overrides.get("world.random_start_steps", 15),
    )
    assert set(steps.query("not forced")["action"]) == {3}
