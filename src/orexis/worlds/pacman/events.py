"""Counts the game events between two samples of RAM that are at most one step apart."""

import numpy as np

from orexis.core.arrays import Array
from orexis.jit.kernels import compile_kernel
from orexis.worlds.pacman import ram

EVENTS = ("score", "pellets", "power_pellets", "ghosts", "fruit", "deaths", "cleared")
SCORE, PELLETS, POWER_PELLETS, GHOSTS, FRUIT, DEATHS, CLEARED = range(len(EVENTS))

_GHOST_POINTS = (1600, 200, 400, 800)
_MIN_FRUIT_POINTS = 100


@compile_kernel
def count_events(before: Array, after: Array, events: Array) -> None:
    """Add the events from RAM `before` to `after` to `events`. Pellets include power pellets."""
    points = (ram.get_score(after) - ram.get_score(before)) % 1_000_000
    # Both counters are reset at a new level, which would give a negative difference.
    pellets = max(0, int(np.int64(after[ram.PELLETS_EATEN]) - np.int64(before[ram.PELLETS_EATEN])))
    power_pellets = max(0, ram.count_power_pellets(before) - ram.count_power_pellets(after))
    unexplained_points = points - 10 * pellets - 40 * power_pellets
    ghosts_in_fright = int(np.int64(after[ram.FRIGHT]) >> 6)
    for ghost in range(4):
        if ram.is_eaten(after, ghost) and not ram.is_eaten(before, ghost):
            events[GHOSTS] += 1
            unexplained_points -= _GHOST_POINTS[ghosts_in_fright % 4]
            ghosts_in_fright -= 1
    events[SCORE] += points
    events[PELLETS] += pellets
    events[POWER_PELLETS] += power_pellets
    events[FRUIT] += unexplained_points >= _MIN_FRUIT_POINTS
    events[DEATHS] += ram.is_dying(after) and not ram.is_dying(before)
    events[CLEARED] += ram.is_level_cleared(after) and not ram.is_level_cleared(before)
