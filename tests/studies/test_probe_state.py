"""A probe tests the agent that was trained, or is refused."""

from collections import defaultdict, deque
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import make_spec, make_theory_study, run_study_without_report, select_evaluation

import orexis
from orexis.agents.actor_critic import ActorCritic


class Holder:
    def __init__(self):
        self.gain = 0.0


class Pair(NamedTuple):
    gain: np.ndarray
    label: str


class GrowingBias(orexis.Theory):
    """The bias grows with training. Each subclass keeps its gain in another form."""

    def learn(self, view, actions, step):
        self.set_gain(self.get_gain() + 0.01)

    def bias(self, view, body):
        return self.get_gain() * view.cues.sum(axis=2) + np.arange(5) * 0.1


def make_theory(create, get, assign):
    class Stored(GrowingBias):
        def setup(self, spec, owner, rng):
            self.memory = create()

        def get_gain(self):
            return get(self.memory)

        def set_gain(self, value):
            self.memory = assign(self.memory, value) or self.memory

    return Stored


class InParameter(GrowingBias):
    gain: float = 0.0

    def get_gain(self):
        return self.gain

    def set_gain(self, value):
        self.gain = value


class InClassAttribute(GrowingBias):
    gains = [0.0]  # noqa: RUF012

    def get_gain(self):
        return self.gains[0]

    def set_gain(self, value):
        self.gains[0] = value


class InAttributeNamedState(GrowingBias):
    def setup(self, spec, owner, rng):
        self.state = 0.0

    def get_gain(self):
        return self.state

    def set_gain(self, value):
        self.state = value


class InDataFrame(GrowingBias):
    def setup(self, spec, owner, rng):
        self.table = pd.DataFrame({"gain": [0.0]})

    def get_gain(self):
        return self.table.loc[0, "gain"]

    def set_gain(self, value):
        self.table.loc[0, "gain"] = value


class InDeclaredState(InDataFrame):
    def state(self):
        return {"gain": self.get_gain()}

    def load(self, state):
        self.set_gain(float(state["gain"]))


class InClosure(GrowingBias):
    def setup(self, spec, owner, rng):
        gains = [0.0]
        self.get_gain, self.set_gain = lambda: gains[-1], lambda value: gains.append(value)


class LateBias(InParameter):
    def bias(self, view, body):
        return super().bias(view, body) if self.gain > 0.5 else None


class WithKeptArguments(InParameter):
    def learn(self, view, actions, step):
        super().learn(view, actions, step)
        self.last_step = step

    def bias(self, view, body):
        self.last_body = body
        has_learned = hasattr(self, "last_step") and self.last_step.view.cues.size > 0
        return super().bias(view, body) if has_learned else None


class WithOwnGenerator(InParameter):
    def setup(self, spec, owner, rng):
        self.noise_rng = np.random.default_rng(7)

    def bias(self, view, body):
        return super().bias(view, body) + self.noise_rng.random((len(self.owner), 5))


InObject = make_theory(
    Holder, lambda holder: holder.gain, lambda holder, value: setattr(holder, "gain", value)
)
InNamespace = make_theory(
    lambda: None,
    lambda memory: getattr(memory, "gain", 0),
    lambda _, value: SimpleNamespace(gain=value),
)
InTuple = make_theory(lambda: (np.zeros(1),), lambda arrays: arrays[0], lambda _, value: (value,))
InNamedTuple = make_theory(
    lambda: Pair(np.zeros(1), "a"), lambda pair: pair.gain, lambda _, value: Pair(value, "b")
)
InDict = make_theory(
    lambda: defaultdict(float),
    lambda table: table[1, b"key"],
    lambda table, value: table.update({(1, b"key"): value}),
)
InDeque = make_theory(lambda: deque([0.0], 3), lambda history: history[-1], deque.append)
InObjectList = make_theory(
    lambda: [Holder()],
    lambda items: items[0].gain,
    lambda items, value: setattr(items[0], "gain", value),
)

STORABLE = [
    *["InParameter", "InClassAttribute", "InAttributeNamedState", "InDeclaredState", "LateBias"],
    "WithKeptArguments",
    *["WithOwnGenerator", "InObject", "InNamespace", "InTuple", "InNamedTuple", "InDict"],
    *["InDeque", "InObjectList"],
]


def train_theories(directory, names, **overrides):
    study = make_theory_study(**{name: f"{__file__}:{name}" for name in names})
    return run_study_without_report(study, directory, **overrides)


@pytest.mark.parametrize("name", STORABLE)
def test_probe_restores_learned_state(tmp_path, name, in_process):
    stored_scores = select_evaluation(train_theories(tmp_path, [name]))["score"].tolist()
    episodes = orexis.probe(tmp_path, "blockade", quiet=True).episodes
    assert episodes.query("dose == 0")["score"].tolist() == stored_scores
    assert episodes.query("dose == 1")["score"].tolist() != stored_scores


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("InDataFrame", r"theory\.table, which could not be stored"),
        ("InClosure", "does not repeat its stored evaluation"),
    ],
)
def test_probe_rejects_lost_state_and_keeps_other_agents(tmp_path, name, message, in_process):
    train_theories(tmp_path, [name, "InTuple"])
    with pytest.raises(
        orexis.OrexisError, match=f"1 of 2 runs failed:\n{name}, seed 0: .*{message}"
    ):
        orexis.probe(tmp_path, "blockade", quiet=True)
    (probe_directory,) = (tmp_path / "probes").iterdir()
    assert set(orexis.load(probe_directory, partial=True).episodes["agent"]) == {"InTuple"}


def test_probe_rejects_override_of_learned_parameter(tmp_path, in_process):
    train_theories(tmp_path, ["InParameter"])
    with pytest.raises(orexis.OrexisError, match=r"initial value of theory\.gain"):
        orexis.probe(tmp_path, set={"theory.gain": 0.5}, quiet=True)


def test_model_without_intervention_is_not_applicable(tmp_path, in_process):
    study = make_theory_study() | {"agents": ["actor_critic", "cue_only"], "seeds": 2}
    run_study_without_report(study, tmp_path)
    results = orexis.probe(tmp_path, ["sensitisation", "blockade"], quiet=True)
    effects = results.effects.query("agent == 'actor_critic' and metric == 'score'").set_index(
        "probe"
    )
    assert effects.loc["sensitisation", "change"].isna().all()
    assert set(effects.loc["sensitisation", "status"]) == {"not applicable"}
    assert set(effects.loc["blockade", "status"]) == {"applied"}
    assert "actor_critic, at 8: not applicable." in results.page.read_text("utf-8")


@pytest.mark.parametrize("key", ["actor.weights", "critic.weights"])
def test_set_state_rejects_missing_key_and_wrong_shape(key):
    model = ActorCritic()
    model.attach(make_spec(feature_prior=np.zeros(3)), np.zeros(1, int), np.random.default_rng(0))
    state = model.get_state()
    with pytest.raises(orexis.OrexisError, match=f"no key '{key}'"):
        model.set_state({name: array for name, array in state.items() if name != key})
    with pytest.raises(orexis.OrexisError, match=r"has shape \(3,\)"):
        model.set_state(state | {key: np.zeros(3)})
