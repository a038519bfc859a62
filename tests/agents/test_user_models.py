"""`orexis.Model`: the example, a closed form, and the mistakes that `check_model` finds."""

from typing import Annotated, ClassVar

import numpy as np
import pytest
from helpers import EXAMPLES, run_study_without_report, select_evaluation

import orexis
from orexis.paradigms import Cue, Experiment, Lever, Outcome, Phase, Test, Trial

PEARCE_HALL = f"{EXAMPLES / 'pearce_hall.py'}:PearceHall"


class DeltaRule(orexis.Model):
    rate: Annotated[float, orexis.Parameter("The learning rate.", low=0, high=1)] = 0.1

    interventions: ClassVar = {"blockade": 0.0, "cortex": 0.0}

    def setup(self, spec, owner, rng):
        self.value = orexis.LinearMap(owner, 1, spec.feature_count)

    def compute_policy(self, view, body):
        uniform = np.full((len(self.owner), len(self.spec.actions)), 1 / len(self.spec.actions))
        return uniform, self.value(view.features)[:, 0]

    def update(self, transition):
        rate = self.rate * (1 - self.doses["blockade"]) * (1 - self.doses["cortex"])
        error = transition.step.reward - transition.policy.values
        self.value.update_weights(rate * error[:, None], transition.view.features)


def run_groups(agent, groups, **options):
    experiment = Experiment("toy", groups, cues=["tone"], **options)
    experiment.phenomenon("Any")(lambda data: (True, {}))
    subjects = orexis.assay([experiment], agents=[agent], subjects=20, quiet=True).subjects
    return subjects.groupby(["group", "test", "measure"])["amount"].mean()


def test_model_matches_closed_form_under_drug_and_lesion(in_process):
    pairing = Trial(Cue("tone", steps=1), Outcome("pellet"))
    tests = [Test("first", pairing, outcomes=True), Test("lever", Trial(Lever("left")))]
    groups = {
        "intact": [Phase("training", pairing, 5), *tests],
        "blocked": [Phase("training", pairing, 5, blockade=0.5), *tests],
        "lesioned": [Phase("training", pairing, 5), *tests],
    }
    means = run_groups(DeltaRule, groups, levers=["left", "right"], lesions={"lesioned": "cortex"})
    assert means[:, "first", "value"].to_dict() == pytest.approx(
        {"intact": 1 - 0.9**5, "blocked": 1 - 0.95**5, "lesioned": 0}
    )
    assert means["intact", "first", "approach"] == pytest.approx(1 / 2)
    assert means["intact", "lever", "left"] == pytest.approx(1 / 3)


def test_parameter_bounds_are_enforced():
    with pytest.raises(orexis.OrexisError, match=r"agent\.DeltaRule\.rate = 2"):
        orexis.plan({"agents": [DeltaRule], "theory": {"rate": 2}})


def test_example_learns_in_the_chamber(in_process):
    orexis.check_model(PEARCE_HALL)
    assert len((EXAMPLES / "pearce_hall.py").read_text().splitlines()) <= 25
    scorecard = orexis.assay(
        ["acquisition", "blocking", "blockade"], agents=[PEARCE_HALL], subjects=50, quiet=True
    ).scorecard
    statuses = scorecard.set_index("phenomenon")["status"]
    assert statuses[["acquisition", "blocking", "blockade"]].tolist() == [
        "shown",
        "shown",
        "not applicable",
    ]


def test_example_learns_in_a_game_and_can_be_probed(tmp_path, in_process):
    study = {"steps": 60_000, "seeds": 1, "eval_episodes": 20, "agents": ["random", PEARCE_HALL]}
    scores = (
        select_evaluation(run_study_without_report(study, tmp_path))
        .groupby("agent")["score"]
        .mean()
    )
    assert scores["PearceHall"] > 1.3 * scores["random"]
    probed = orexis.probe(tmp_path, set={"body.drain": 0}, quiet=True).episodes.query(
        "agent == 'PearceHall'"
    )
    probed_scores = probed.groupby("dose")["score"].mean()
    assert probed_scores[0] == probed_scores[1] == scores["PearceHall"]  # it ignores its body


class CachesFeatures(DeltaRule):
    def compute_policy(self, view, body):
        self.features = view.features
        return super().compute_policy(view, body)


class ReturnsLogits(DeltaRule):
    def compute_policy(self, view, body):
        probabilities, values = super().compute_policy(view, body)
        return np.log(probabilities), values


class ReturnsOnlyProbabilities(DeltaRule):
    def compute_policy(self, view, body):
        return super().compute_policy(view, body)[0]


class WritesReward(DeltaRule):
    def update(self, transition):
        transition.step.reward[:] = 0


class UsesTheoryHook(DeltaRule):
    def learn(self, transition): ...


class LacksPolicy(orexis.Model): ...


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CachesFeatures, "must not change any attribute; it changed features"),
        (ReturnsLogits, "sum to 1"),
        (ReturnsOnlyProbabilities, r"\(probabilities, values\); got shape"),
        (WritesReward, "read-only"),
        (UsesTheoryHook, "'learn' is not a hook"),
        (LacksPolicy, "must define compute_policy"),
    ],
)
def test_check_model_finds_mistake(model, message):
    with pytest.raises(orexis.OrexisError, match=rf"(?s){message}.*test_user_models\.py, line"):
        orexis.check_model(model)


@pytest.mark.parametrize("name", ["tripartite", "actor_critic"])
def test_built_in_model_passes_check(name):
    orexis.check_model(name)
