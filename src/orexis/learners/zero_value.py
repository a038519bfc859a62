"""The learner of agents with `learns = false`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orexis.core.arrays import Floats
from orexis.core.policies import ActionDistribution
from orexis.core.transitions import BodyState, Observation
from orexis.learners.learner import Learner


@dataclass
class ZeroValueLearner(Learner):
    """Gives every action the value 0, so that the theory's bias alone determines the choice."""

    action_count: int
    create_distribution: Callable[[Floats], ActionDistribution]

    def compute_action_values(self, observation: Observation, body: BodyState) -> Floats:
        return np.zeros((len(body.level), self.action_count))

    def make_distribution(self, preferences: Floats, is_training: bool) -> ActionDistribution:
        return self.create_distribution(preferences)
