"""Given its own actions and outcomes, a subject does not depend on the lanes beside it."""

import copy
from functools import partial

import numpy as np
import pytest
from helpers import EXAMPLES, make_body, make_spec
from hypothesis import given, settings
from hypothesis import strategies as st

import orexis
from orexis.agents.actor_critic import ActorCritic
from orexis.agents.assembly import create_agent, create_per_subject_agent
from orexis.agents.config import get_agent_name, resolve_agent_config
from orexis.agents.registry import AGENTS
from orexis.agents.user_code.lane_isolation import MIN_DISTINCT_LANE_COUNT, SharedStateError
from orexis.core.transitions import BodyState, Observation, Step
from orexis.learners.linear_q import LinearQ
from orexis.simulation.diagnostics import LANE_COUNT, run_synthetic_rollout
from orexis.simulation.rollout import run_episodes
from orexis.simulation.synthetic_data import SyntheticWorld
from orexis.worlds.world import World

SPEC = make_spec(
    3,
    feature_prior=np.zeros(4),
    has_cues=True,
    has_action_mask=True,
    has_trials=True,
    idle_action=0,
)
TRIAL_COUNT, MAX_TRIAL_STEPS = 4, 3


class ScriptedSubjects(World):
    """Each lane replays the trials that its own seed determines."""

    def __init__(self, subject_seeds):
        self.spec, self.lane_count = SPEC, len(subject_seeds)
        shape = TRIAL_COUNT, MAX_TRIAL_STEPS + 1, 10
        self.draws = np.array([np.random.default_rng(seed).random(shape) for seed in subject_seeds])
        self.trial = -1

    def get_draws(self):
        return self.draws[np.arange(self.lane_count), self.trial, self.stage]

    def make_observation(self):
        draws = self.get_draws()
        features = (draws[:, :4] > 0.5) * ~self.has_ended[:, None] * 1.0
        lazy_fields = {"features": features.copy, "cues": draws[:, 4:7, None].copy}
        return Observation(features, np.ones((self.lane_count, 3), bool), None, lazy_fields)

    def reset(self, mask, seeds):
        self.trial += 1
        self.stage, self.has_ended = np.zeros(self.lane_count, int), ~mask
        return self.make_observation()

    def get_actions(self, observation, episode, episode_step):
        return (3 * self.get_draws()[:, 7]).astype(int)

    def step(self, actions, active):
        draws = self.get_draws()
        consumed = ((draws[:, 8] > 0.5) & active) * 1.0
        self.stage = self.stage + active
        ended = active & ((draws[:, 9] > 0.6) | (self.stage == MAX_TRIAL_STEPS))
        self.has_ended = self.has_ended | ended
        cost = np.zeros(self.lane_count)
        return Step(
            actions,
            active,
            self.make_observation(),
            consumed,
            cost,
            consumed[:, None],
            ended,
            ended & False,
        )


class ConstantGenerator(np.random.Generator):
    """Fixes the draws of a model, which are part of a subject's history like its actions."""

    def random(self, size):
        return np.full(size, 0.1)


class DecayingTrace(orexis.Theory):
    def setup(self, spec, owner, rng):
        self.trace = np.zeros(len(owner))
        self.by_action = {"values": np.zeros((3, len(owner)))}

    def rewards(self, step, change):
        self.trace = 0.5 * self.trace + step.consumed[:, 0]
        return {"like": self.trace * step.consumed[:, 0]}

    def learn(self, view, actions, step):
        self.by_action["values"][actions, self.owner] += 0.1

    def bias(self, view, body):
        self.trace *= 0.9
        return self.by_action["values"].T + self.trace[:, None] * view.cues[:, :, 0]


class PreviousCues(orexis.Theory):
    def setup(self, spec, owner, rng):
        self.previous_view = None

    def bias(self, view, body):
        previous_view, self.previous_view = self.previous_view or view, view
        return previous_view.cues[:, :, 0]


class StepCounter(orexis.Theory):
    def setup(self, spec, owner, rng):
        self.step_count = 0

    def bias(self, view, body):
        self.step_count += 1
        return view.cues[:, :, 0] / self.step_count


def run_subjects(config, subject_seeds, separates_subjects=False):
    """Returns the action probabilities of lane 0 at each of its steps."""
    world, rng = ScriptedSubjects(subject_seeds), ConstantGenerator(np.random.PCG64(0))
    create_learner = partial(LinearQ, SPEC, gain=3.0, learning_rate=0.3)
    if separates_subjects:
        agent = create_per_subject_agent(config, SPEC, world.lane_count, rng, create_learner)
    else:
        agent = create_agent(config, SPEC, np.arange(world.lane_count), rng, create_learner)
    body = make_body(*np.full(world.lane_count, 5.0), spec=SPEC)
    body.clamp_levels(5.0)
    probabilities = []
    for _ in range(TRIAL_COUNT):
        seeds = range(world.lane_count)
        for record in run_episodes(
            world, body, agent, seeds, rng, is_training=True, override_actions=world.get_actions
        ):
            if record.transition.step.active[0]:
                probabilities.append(record.transition.policy.probabilities[0])
    return np.array(probabilities)


USER_CLASSES = [
    DecayingTrace,
    PreviousCues,
    StepCounter,
    f"{EXAMPLES / 'craving.py'}:Craving",
    f"{EXAMPLES / 'pearce_hall.py'}:PearceHall",
]


@pytest.mark.parametrize("source", [*AGENTS.built_ins, *USER_CLASSES], ids=get_agent_name)
@settings(derandomize=True, deadline=None, max_examples=8)
@given(
    seeds=st.lists(st.integers(0, 10**6), min_size=2, max_size=6),
    copy_count=st.sampled_from([1, 8]),
)
def test_subject_is_independent_of_other_subjects(source, seeds, copy_count):
    config = resolve_agent_config("agent", {"theory": source})
    seeds = [seed + index for index in range(copy_count) for seed in seeds]
    try:
        actual = run_subjects(config, seeds)
    except SharedStateError:
        assert config.plugin and (source is StepCounter or len(seeds) < MIN_DISTINCT_LANE_COUNT)
        actual = run_subjects(config, seeds, separates_subjects=True)
    np.testing.assert_allclose(actual, run_subjects(config, seeds[:1]), rtol=1e-12)


@pytest.mark.parametrize("name", [name for name in AGENTS.built_ins if name != "vanilla"])
def test_parameter_may_have_one_value_per_lane(name):
    config = resolve_agent_config(name)
    values = {key: value for key, value in config.parameters.items() if type(value) is float}
    first_lane = {key: 0.7 * value for key, value in values.items()}
    # Three lanes equal the number of actions, so that a wrong axis is not a shape error.
    per_lane = {key: np.array([0.7, 1, 0.3]) * value for key, value in values.items()}
    actual = run_subjects(config.replace_parameters(per_lane), [0, 1, 2])
    np.testing.assert_allclose(
        actual, run_subjects(config.replace_parameters(first_lane), [0]), rtol=1e-12
    )


def test_per_lane_parameter_is_checked_against_bounds():
    with pytest.raises(orexis.OrexisError, match=r"learning_rate = 1\.5"):
        ActorCritic(learning_rate=np.array([0.5, 1.5]))


@pytest.mark.parametrize("source", [*AGENTS.built_ins, *USER_CLASSES], ids=get_agent_name)
def test_compute_policy_changes_no_state(source):
    agent = run_synthetic_rollout(
        resolve_agent_config("agent", {"theory": source}), SPEC, False
    ).agent
    observation = SyntheticWorld(SPEC, LANE_COUNT, 5).observation
    body = BodyState(observation.levels, 30.0)
    agent.reset(np.ones(LANE_COUNT, bool))
    expected_state = copy.deepcopy(agent.get_state())
    first, second = (agent.compute_policy(observation, body).probabilities for _ in range(2))
    np.testing.assert_equal(agent.get_state(), expected_state)
    np.testing.assert_equal(first, second)
    np.testing.assert_allclose(first.sum(axis=1), 1)
