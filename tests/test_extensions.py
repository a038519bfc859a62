"""A world, a learner, a model and a paradigm from outside the package."""

import pytest
from helpers import run_in_process, select_evaluation, write_files

import orexis

EXTENSIONS = """
    import numpy as np

    import orexis
    from orexis.learners.epsilon_greedy import EpsilonGreedyDistribution
    from orexis.core.spec import Metric, Spec
    from orexis.core.transitions import Observation, Step
    from orexis.learners.learner import Learner, LearnerSettings
    from orexis.paradigms import Cue, Experiment, Test, Trial
    from orexis.worlds.world import World, WorldSettings


    class Levers(World):
        def __init__(self, settings, lane_count):
            self.payout, self.lane_count = settings.payout, lane_count
            self.spec = Spec(
                "levers", ("left", "right"), ("food",), ("energy",), np.ones((1, 1)), np.zeros(1),
                np.ones((1, 1)), 1, metrics=(Metric("income", "Income", headline=True),),
            )

        def reset(self, mask, seeds):
            return Observation(np.zeros((self.lane_count, 1)))

        def step(self, actions, active):
            self.income = self.payout * actions * active
            view, cost = self.reset(active, []), 0 * self.income
            consumed, truncated = self.income[:, None], active & False
            return Step(actions, active, view, self.income, cost, consumed, active, truncated)

        def get_episode_metrics(self, lane_indices):
            return {"income": self.income[lane_indices]}


    class LeverSettings(WorldSettings):
        payout: float = 1.0
        body_defaults = {"set_point": 5.0}

        def create_world(self, lane_count):
            return Levers(self, lane_count)


    class Averager(Learner):
        def __init__(self, action_count):
            self.values = np.zeros(action_count)

        def compute_action_values(self, observation, body):
            return np.tile(self.values, (len(body.level), 1))

        def make_distribution(self, preferences, is_training):
            return EpsilonGreedyDistribution(preferences, 1.0 if is_training else 0.0)

        def update(self, transition, action_values, reward, bias_changed_action):
            self.values[transition.step.actions] = reward

        def get_state(self):
            return {"values": self.values}


    class AveragerSettings(LearnerSettings):
        def create_learner(self, context):
            return Averager(len(context.spec.actions))


    class Lefty(orexis.Model):
        def compute_policy(self, view, body):
            probabilities = np.eye(len(self.spec.actions))[0 * self.owner]
            return probabilities, probabilities


    experiment = Experiment("rest", {"group": [Test("tone", Trial(Cue("tone")))]}, cues=["tone"])


    @experiment.phenomenon("Idles")
    def idles(data):
        return data["group", "tone", "idle"] == 1, {}
"""
ENTRY_POINTS = """
    [orexis.worlds]
    levers = lab_extensions:LeverSettings
    [orexis.learners]
    averager = lab_extensions:AveragerSettings
    [orexis.agents]
    lefty = lab_extensions:Lefty
    [orexis.paradigms]
    rest = lab_extensions:experiment
"""


@pytest.mark.parametrize("is_installed", [False, True], ids=["file", "entry point"])
def test_external_definitions_run_in_every_pipeline(tmp_path, monkeypatch, is_installed):
    write_files(tmp_path, {"lab/lab_extensions.py": EXTENSIONS})
    names = [
        f"{tmp_path}/lab/lab_extensions.py:{name}"
        for name in ("LeverSettings", "AveragerSettings", "Lefty", "experiment")
    ]
    if is_installed:
        metadata_text = "Metadata-Version: 2.1\nName: lab\nVersion: 1\n"
        write_files(
            tmp_path / "lab/lab-1.dist-info",
            {"METADATA": metadata_text, "entry_points.txt": ENTRY_POINTS},
        )
        monkeypatch.syspath_prepend(tmp_path / "lab")
        names = ["levers", "averager", "lefty", "rest"]
    world, learner, model, paradigm = names
    study = {
        "steps": 200,
        "seeds": 2,
        "eval_episodes": 4,
        "agents": ["vanilla", "left"],
        "agent": {"left": {"theory": model}},
    }
    study |= {"world": {"name": world, "payout": 3}, "learner": {"name": learner, "games": 2}}
    results = orexis.run(study, tmp_path / "out", workers=1, quiet=True)
    assert select_evaluation(results).groupby("agent")["income"].mean().to_dict() == {
        "left": 0,
        "vanilla": 3,
    }
    assert results.settings["body"]["set_point"] == 5
    assert orexis.plan(tmp_path / "out/study.toml", tmp_path / "out").empty
    with run_in_process():
        effects = orexis.probe(tmp_path / "out", set={"world.payout": 5}, quiet=True).effects
        scorecard = orexis.assay(
            paradigm, agents=[model, "vanilla"], subjects=2, quiet=True
        ).scorecard
    assert effects.query("metric == 'income'")["change"].tolist() == [0, 2]
    assert scorecard["shown"].tolist() == [True, False]
