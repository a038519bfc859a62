"""A fixed sequence of random actions, to validate or calibrate a world before training."""

from collections.abc import Iterator

import numpy as np

from orexis.core.transitions import Step
from orexis.worlds.world import World


def play_random_steps(world: World, step_count: int) -> Iterator[Step]:
    """Yield `step_count` steps of `world`, which has one lane, resetting it as episodes end."""
    rng = np.random.RandomState(0)  # its stream is the same in every NumPy release
    lane = np.ones(1, bool)
    world.seed_generators([0])
    observation = None
    for step_index in range(step_count):
        if observation is None:
            observation = world.reset(lane, np.array([2 * step_index]))  # evaluation seeds are odd
        preferences = observation.mask_unavailable_actions(rng.rand(1, len(world.spec.actions)))
        step = world.step(preferences.argmax(axis=1), lane)
        yield step
        observation = None if step.terminated[0] or step.truncated[0] else step.view
