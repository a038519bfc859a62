"""A Gymnasium environment with two needs: food lies at one end of a path and water at the other."""

import gymnasium
import numpy as np


class Oasis(gymnasium.Env):
    def __init__(self, length=7):
        self.length = length
        self.observation_space = gymnasium.spaces.Discrete(length)
        self.action_space = gymnasium.spaces.Discrete(3)  # left, stay, right

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(self.length))
        return self.place, {}

    def step(self, action):
        self.place = int(np.clip(self.place + action - 1, 0, self.length - 1))
        found = {"food": self.place == 0, "water": self.place == self.length - 1}
        return self.place, 0.0, False, False, found


def consumed(before, action, after, reward, info):
    return info["food"], info["water"]
