"""Valeriano and Colombini, section 3.1, agent 3."""

from typing import Annotated

import numpy as np

from orexis.core.arrays import Floats
from orexis.core.parameters import Parameter
from orexis.core.transitions import LevelChange, Step
from orexis.theories.hull import Hull


class WantLike(Hull):
    """Hull's drive as wanting, and its reduction as liking."""

    positive_like: Annotated[bool, Parameter("Whether a falling level gives 0, not dislike.")] = (
        False
    )

    has_pure_hooks = True

    def compute_like(self, change: LevelChange) -> Floats:
        """(Dₜ − Dₜ₋₁)/D*; summed over the needs."""
        rise = (change.after - change.before) / change.set_point
        like: Floats = (np.maximum(rise, 0) if self.positive_like else rise).sum(axis=1)
        return like

    def rewards(self, step: Step, change: LevelChange) -> dict[str, Floats]:
        return {"want": self.compute_want(change), "like": self.compute_like(change)}
