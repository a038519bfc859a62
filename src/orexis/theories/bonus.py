"""A control for Hull's drive, which rewards a fed agent for every step that it survives."""

from typing import Annotated

import numpy as np

from orexis.core.arrays import Floats
from orexis.core.parameters import Parameter
from orexis.core.transitions import LevelChange, Step
from orexis.theories.theory import Theory


class Bonus(Theory):
    """A constant reward on every step, independent of the body."""

    amount: Annotated[float, Parameter("The reward on each step.")] = 0.1

    has_pure_hooks = True

    def rewards(self, step: Step, change: LevelChange) -> dict[str, Floats]:
        return {"want": np.full(len(step.reward), self.amount)}
