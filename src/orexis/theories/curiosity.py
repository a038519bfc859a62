"""A count-based exploration bonus: a control that does not use the body."""

from typing import Annotated

import numpy as np

from orexis.core.arrays import Floats, Ints
from orexis.core.parameters import Parameter
from orexis.core.settings import NonNegative
from orexis.core.spec import Spec
from orexis.core.state import State
from orexis.core.transitions import LevelChange, Observation, Step
from orexis.theories.theory import Theory

BUCKET_COUNT = 65_521  # a prime, so that patterns of more than 16 features hash evenly


class Curiosity(Theory):
    """A bonus β/√n for reaching a pattern of features for the nth time."""

    beta: Annotated[NonNegative, Parameter("β, the bonus for a new pattern.")] = 1.0

    has_pure_hooks = True

    def setup(self, spec: Spec, owner: Ints, rng: np.random.Generator) -> None:
        feature_count = spec.feature_count
        self.hash_weights = np.array([pow(2, bit, BUCKET_COUNT) for bit in range(feature_count)])
        self.counts = np.zeros((owner.max() + 1, min(2**feature_count, BUCKET_COUNT)), np.int32)

    def hash_features(self, view: Observation) -> Ints:
        """Return [B] the column of `counts` for the features that exceed 0.5."""
        buckets: Ints = (view.features > 0.5) @ self.hash_weights % BUCKET_COUNT
        return buckets

    def rewards(self, step: Step, change: LevelChange) -> dict[str, Floats]:
        visit_count = self.counts[self.owner, self.hash_features(step.view)]
        return {"novelty": self.beta / np.sqrt(1 + visit_count)}

    def learn(self, view: Observation, actions: Ints, step: Step) -> None:
        buckets = self.hash_features(step.view)
        np.add.at(self.counts, (self.owner, buckets), step.active.astype(np.int32))

    def get_state(self) -> State:
        return {"counts": self.counts}
