"""A user's theory with a parameter, a helper module, and learned and transient state."""

import numpy as np
from gains import CUE_GAIN

import orexis


class Habituation(orexis.Theory):
    rate: float = 0.002

    def setup(self, spec, owner, rng):
        self.meal_count = 0.0
        self.preferences = np.zeros(len(spec.actions))
        self.aftertaste = np.zeros(len(owner))

    def rewards(self, step, change):
        self.aftertaste = 0.5 * self.aftertaste + step.consumed.sum(axis=1)
        return {"like": self.aftertaste / (1 + self.rate * self.meal_count)}

    def bias(self, view, body):
        return CUE_GAIN * view.cues.sum(axis=2) + self.preferences

    def learn(self, view, actions, step):
        self.meal_count += step.consumed.sum()
        np.add.at(self.preferences, actions, self.rate * step.consumed.sum(axis=1))
