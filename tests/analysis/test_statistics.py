"""The statistics, against SciPy, values computed by hand, and simulations with a known truth."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from orexis.analysis.seeds import reduce_episodes
from orexis.analysis.statistics import (
    Sample,
    apply_holm_correction,
    compute_detectable_difference,
    compute_hedges_g,
    estimate_difference,
)
from orexis.analysis.sweeps import SweepLayout
from orexis.analysis.tables import compare_conditions, summarize_conditions
from orexis.core.spec import Metric

AGENT_NAMES, SCORE = ["a", "b", "c", "d"], [Metric("score", "Score")]
FIRST, SECOND = [3.0, 5.0, 4.5, 8.0, 6.0], [9.0, 14.0, 7.0, 20.0]


def summarize_runs(runs, metrics=SCORE, swept=()):
    return summarize_conditions(runs, SweepLayout(runs, swept), metrics)


def compare_runs(runs, metrics=SCORE, swept=(), **analysis):
    return compare_conditions(runs, SweepLayout(runs, swept), metrics, analysis)


def test_intervals_and_tests_match_scipy():
    actual = estimate_difference(Sample.from_values(FIRST), Sample.from_values(SECOND))
    expected = stats.ttest_ind(FIRST, SECOND, equal_var=False)
    assert (actual.p_value, *actual.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    interval = Sample.from_values([*FIRST, np.nan]).estimate.interval
    assert interval == pytest.approx(tuple(stats.ttest_1samp(FIRST, 0).confidence_interval()))
    upper_test = stats.ttest_ind(np.add(FIRST, 15), SECOND, equal_var=False, alternative="greater")
    assert actual.compute_equivalence_p_value(15) == pytest.approx(upper_test.pvalue)


def test_holm_correction_matches_hand_computation():
    adjusted = apply_holm_correction([0.04, np.nan, 0.01, 0.03, 0.6])
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])


def test_hedges_g_matches_hand_computation():
    assert compute_hedges_g(Sample(5, 3, 4), Sample(5, 1, 4)) == pytest.approx(1 - 3 / 31)


def test_single_seed_has_mean_but_no_test():
    runs = pd.DataFrame({"agent": ["a", "b"], "score": [3.0, 5.0]})
    summary = summarize_runs(runs)
    assert summary["mean"].tolist() == [3, 5]
    assert summary[["low", "high"]].isna().all(axis=None)
    (pair,) = compare_runs(runs).itertuples()
    assert (pair.difference, pair.verdict) == (-2, "untested")


def test_ratio_metric_divides_sums_and_keeps_missing_values():
    ratio = Metric("efficiency", "", ratio=("ghosts", "pills"))
    episodes = pd.DataFrame({"seed": [0, 0, 0, 1], "ghosts": [4, 0, 0, 0], "pills": [1, 3, 0, 0]})
    episodes["efficiency"] = episodes["ghosts"] / episodes["pills"]
    runs = reduce_episodes(episodes, ["seed"], [ratio])
    np.testing.assert_equal(runs["efficiency"].to_numpy(), [1, np.nan])
    assert runs["efficiency_denominator"].tolist() == [4, 0]


def test_contrasts_form_separate_family_and_margins_show_equivalence():
    noise = np.array([-1.0, 0, 1, -0.5, 0.5])
    scores = np.concatenate([noise, noise + 1.4, noise + 0.01, noise + 50])
    runs = pd.DataFrame({"agent": np.repeat(AGENT_NAMES, 5), "score": scores})
    contrast = {"metric": "score", "agent_a": "b", "agent_b": "a"}
    exploratory = compare_runs(runs).set_index(["agent_a", "agent_b"])
    declared = compare_runs(runs, contrasts=[contrast], margins={"score": 2}).set_index(
        ["agent_a", "agent_b"]
    )
    assert set(exploratory.loc[[("a", "b"), ("a", "c")], "verdict"]) == {"undecided"}
    assert declared.loc[[("b", "a"), ("a", "c")], "verdict"].tolist() == ["supported", "equivalent"]
    assert declared.loc[("b", "a"), "p_adjusted"] == exploratory.loc[("a", "b"), "p"]


def test_sweep_points_are_not_pooled():
    runs = pd.DataFrame({"agent": ["a", "b", "b"], "gain": [None, 1, 2], "score": [0.0, 1, 5]})
    assert compare_runs(runs, swept=["gain"])[["gain", "difference"]].to_numpy().tolist() == [
        [1, -1],
        [2, -5],
    ]


def test_each_value_of_a_common_setting_is_a_separate_family():
    runs = pd.DataFrame(
        itertools.product([1, 2], ["a", "b"], range(3)), columns=["gain", "agent", "seed"]
    )
    pairs = compare_runs(runs.assign(score=np.random.default_rng(0).random(12)), swept=["gain"])
    assert pairs["gain"].tolist() == [1, 2]
    assert pairs["p_adjusted"].equals(pairs["p"])


def simulate_studies(study_count, effect=0.0, seed=0):
    """Each study is a metric. Seeds vary with sd 300, and their 20 episodes with sd 100."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(1000, 300, (4, 5, 1, study_count)) + rng.normal(
        0, 100, (4, 5, 20, study_count)
    )
    scores[0] += effect
    index = pd.MultiIndex.from_product(
        [AGENT_NAMES, range(5), range(20)], names=["agent", "seed", "episode"]
    )
    metrics = [Metric(f"study {number}", "") for number in range(study_count)]
    episodes = pd.DataFrame(
        scores.reshape(-1, study_count), index, [metric.name for metric in metrics]
    )
    return reduce_episodes(episodes.copy().reset_index(), ["agent", "seed"], metrics), metrics


def test_family_error_rate_and_coverage_are_nominal():
    runs, metrics = simulate_studies(1500)
    pairs = compare_runs(runs, metrics)
    assert 0.015 < (pairs.groupby("metric")["p_adjusted"].min() < 0.05).mean() <= 0.055
    assert (pairs.groupby("metric")["p"].min() < 0.05).mean() > 0.12
    assert ((pairs["low"] < 0) & (pairs["high"] > 0)).mean() == pytest.approx(0.95, abs=0.015)
    summary = summarize_runs(runs, metrics)
    assert ((summary["low"] < 1000) & (summary["high"] > 1000)).mean() == pytest.approx(
        0.95, abs=0.01
    )


@pytest.mark.parametrize("family_size", [1, 6, 55])
@pytest.mark.parametrize(
    ("seed_count", "deviation"), [(5, 1.0), (5, 0.4), (5, 0.1), (5, 0.0), (20, 2.0)]
)
@pytest.mark.filterwarnings("ignore:Precision loss")
def test_detectable_difference_has_power_of_80_percent(family_size, seed_count, deviation):
    difference = compute_detectable_difference(
        Sample(5, 0, 1.0), Sample(5, 0, deviation**2), seed_count, family_size
    )
    first, second = np.random.default_rng(0).normal(size=(2, 50_000, seed_count))
    p_values = stats.ttest_ind(
        first + difference, deviation * second, axis=1, equal_var=False
    ).pvalue
    assert (p_values < 0.05 / family_size).mean() == pytest.approx(0.8, abs=0.008)
