"""The ε-greedy distribution over actions."""

from dataclasses import dataclass

import numpy as np

from orexis.core.arrays import Floats, Ints
from orexis.jit.kernels import compile_kernel


@dataclass(slots=True)
class EpsilonGreedyDistribution:
    """The best action, or with probability `epsilon` any available one. Ties are uniform."""

    preferences: Floats
    """[B, A] Minus infinity for an unavailable action."""
    epsilon: float

    def compute_probabilities(self) -> Floats:
        is_greedy = self.preferences == self.preferences.max(axis=1, keepdims=True)
        is_available = self.preferences > -np.inf
        greedy = is_greedy / is_greedy.sum(axis=1, keepdims=True)
        uniform = is_available / is_available.sum(axis=1, keepdims=True)
        probabilities: Floats = (1 - self.epsilon) * greedy + self.epsilon * uniform
        return probabilities

    def sample_actions(self, rng: np.random.Generator) -> Ints:
        lane_count, action_count = self.preferences.shape
        draws = rng.random((lane_count, action_count + 1))
        return _select_actions(self.preferences, self.epsilon, draws)


@compile_kernel
def _select_actions(preferences: Floats, epsilon: float, draws: Floats) -> Ints:
    """A lane's first draw decides whether it explores, and its others rank the candidates."""
    lane_count, action_count = preferences.shape
    actions = np.zeros(lane_count, np.int64)
    for lane in range(lane_count):
        explores, best_preference = draws[lane, 0] < epsilon, preferences[lane].max()
        best_draw = -1.0
        for action in range(action_count):
            preference, draw = preferences[lane, action], draws[lane, action + 1]
            is_candidate = preference > -np.inf if explores else preference == best_preference
            if is_candidate and draw > best_draw:
                actions[lane], best_draw = action, draw
    return actions
