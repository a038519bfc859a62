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
        self.position = int(self.np_random.integers(self.length))
        return self.position, {}

    def step(self, action):
        self.position = int(np.clip(self.position + action - 1, 0, self.length - 1))
        info = {"food": self.position == 0, "water": self.position == self.length - 1}
        return self.position, 0.0, False, False, info


def consumed(before, action, after, reward, info):
    return info["food"], info["water"]
