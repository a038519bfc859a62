"""Trained agents, evaluated again under treatments."""

import shutil

import pandas as pd
import pytest
from helpers import (
    TINY_STUDY,
    list_run_directories,
    read_all_files,
    run_study_without_report,
    select_evaluation,
    write_files,
)
from scipy import stats

import orexis
from orexis.studies.probes.probe_data import compute_level_visits

BEHAVIOR_COLUMNS = ["score", "lifetime", "pellets", "backtracking", "reversal_rate"]


@pytest.fixture(scope="module")
def hidden_body_results(tmp_path_factory):
    """The networks do not see energy, and the cue is weak enough for κ to matter."""
    overrides = {"body.visible": False, "theory.cue_gain": 0.02, "eval_episodes": 4}
    agents = ["vanilla", "salience", "pavlovian", "tripartite"]
    return run_study_without_report(
        TINY_STUDY, tmp_path_factory.mktemp("hidden"), agents=agents, **overrides
    )


@pytest.fixture(scope="module")
def probe_results(hidden_body_results):
    return orexis.probe(hidden_body_results.directory, workers=1, quiet=True)


def select_behavior(episodes, agent, probe, dose):
    rows = episodes.query("agent == @agent and probe == @probe and dose == @dose")
    assert len(rows) == 8
    return rows[BEHAVIOR_COLUMNS].reset_index(drop=True)


@pytest.mark.parametrize(
    ("agent", "is_unchanged"), [("vanilla", True), ("salience", False), ("tripartite", False)]
)
def test_hunger_affects_only_agents_with_a_motive(probe_results, agent, is_unchanged):
    sated, hungry = (
        select_behavior(probe_results.episodes, agent, "hunger", dose) for dose in (0, 1)
    )
    assert sated.equals(hungry) == is_unchanged


def test_reference_dose_repeats_stored_episodes(hidden_body_results, probe_results):
    for agent, rows in select_evaluation(hidden_body_results).groupby("agent"):
        actual = select_behavior(probe_results.episodes, agent, "blockade", 0)
        pd.testing.assert_frame_equal(actual, rows[BEHAVIOR_COLUMNS].reset_index(drop=True))


def test_full_blockade_equals_removing_cues(probe_results):
    blocked, without_cues, untreated, sensitized = (
        select_behavior(probe_results.episodes, "salience", probe, dose)
        for probe, dose in [("blockade", 1), ("no_cues", 1), ("blockade", 0), ("sensitisation", 8)]
    )
    assert blocked.equals(without_cues)
    assert not untreated.equals(blocked)
    assert not untreated.equals(sensitized)


def test_effect_is_change_within_seed_minus_placebo_change(hidden_body_results, in_process):
    overrides = {"world.time_limit": 20}
    results = orexis.probe(hidden_body_results.directory, set=overrides, quiet=True)
    assert results.episodes.groupby("dose")["lifetime"].max()[1] == 20
    scores = results.episodes.groupby(["agent", "seed", "dose"])["score"].mean().unstack()
    changes = scores[1] - scores[0]
    expected = stats.ttest_ind(changes["salience"], changes["vanilla"], equal_var=False)
    (effect,) = results.effects.query("agent == 'salience' and metric == 'score'").itertuples()
    assert changes["vanilla"].mean() < -10
    assert (effect.seeds, effect.change) == (2, pytest.approx(changes["salience"].mean()))
    assert effect.beyond_placebo == pytest.approx(effect.change - changes["vanilla"].mean())
    assert effect.placebo_p == pytest.approx(expected.pvalue)


def test_probe_resumes_and_loads(hidden_body_results, probe_results, in_process):
    directory = probe_results.page.parent
    kept_runs = read_all_files(directory / "runs")
    deleted = list_run_directories(directory)[0]
    shutil.rmtree(deleted)
    with pytest.raises(orexis.OrexisError, match="lost 1 finished runs"):
        orexis.load(directory)
    orexis.probe(hidden_body_results.directory, quiet=True)
    loaded = orexis.load(directory)
    pd.testing.assert_frame_equal(loaded.episodes, probe_results.episodes)
    pd.testing.assert_frame_equal(loaded.effects, probe_results.effects)
    assert all(
        path.read_bytes() == content
        for path, content in kept_runs.items()
        if path.parent != deleted
    )


def test_level_visits_match_a_constant_level(tmp_path):
    overrides = {"body.drain": 0, "body.gain": 0, "body.start": 15}
    results = run_study_without_report(
        TINY_STUDY, tmp_path, agents=["random"], seeds=1, **overrides
    )
    fractions = compute_level_visits(results).set_index("dose")["share"]
    assert fractions.to_dict() == {0: 0, 0.25: 0, 0.5: 1, 0.75: 0, 1: 0}


def test_override_reaches_value_derived_in_setup(tmp_path, in_process):
    source = """
        import orexis
        class Mine(orexis.Theory):
            taste: float = 1.0
            def setup(self, spec, owner, rng): self.double = 2 * self.taste
            def rewards(self, step, change): return {"like": self.double * step.consumed[:, 0]}
    """
    write_files(tmp_path, {"mine.py": source})
    run_study_without_report(
        TINY_STUDY, tmp_path / "out", seeds=1, agents=[f"{tmp_path / 'mine.py'}:Mine"]
    )
    episodes = orexis.probe(tmp_path / "out", set={"theory.taste": 5}, quiet=True).episodes
    assert (episodes["return_like"] / episodes["pellets"]).tolist() == [2, 2, 2, 10, 10, 10]


def test_probe_can_hide_a_visible_body(tmp_path, in_process):
    run_study_without_report(TINY_STUDY, tmp_path, seeds=1, agents=["vanilla"])
    episodes = orexis.probe(tmp_path, "hunger", set={"body.visible": False}, quiet=True).episodes
    assert episodes.query("probe == 'hunger'").groupby("dose")["score"].sum().nunique() == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"learner.hidden": [8]}, "cannot change after training"),
        ({"world.actions": 9}, "cannot change after training"),
        ({"body.visible": True}, "trained with body.visible=false"),
        ({"body.gian": 1}, "Did you mean"),
    ],
)
def test_probe_rejects_invalid_override(hidden_body_results, overrides, message):
    with pytest.raises(orexis.OrexisError, match=message):
        orexis.probe(hidden_body_results.directory, set=overrides)
