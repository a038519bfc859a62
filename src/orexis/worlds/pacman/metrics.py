"""The behavioural metrics of an episode, accumulated step by step."""

import numpy as np

from orexis.core.arrays import Array, Ints, Mask
from orexis.core.spec import Metric
from orexis.jit.kernels import compile_kernel
from orexis.worlds.pacman import events, maze, ram

DANGER_CELLS, RECENT_CELLS, EARLY_STEPS = 3, 8, 200

METRICS = (
    Metric("score", "Score", headline=True),
    Metric("lifetime", "Lifetime (steps)", headline=True),
    Metric("pellet_efficiency", "Pellets per step", headline=True),
    Metric("ghost_efficiency", "Ghosts per power pellet", True, ("ghosts", "power_pellets")),
    Metric("danger_time", "Time in danger", headline=True),
    Metric("backtracking", "Backtracking", headline=True),
    Metric("pellets", "Pellets"),
    Metric("early_pellets", f"Pellets in the first {EARLY_STEPS} steps"),
    Metric("power_pellets", "Power pellets"),
    Metric("ghosts", "Ghosts eaten"),
    Metric("reversal_rate", "Reversals per step"),
    Metric("idle_time", "Time standing still"),
    Metric("fright_time", "Time with ghosts frightened"),
    Metric("deaths", "Deaths"),
    Metric("fruit", "Fruit"),
    Metric("cleared", "Levels cleared"),
)

_COUNTS = ("steps", "fright", "danger", "backtracks", "reversals", "idle", "early", "cells_left")
_STEPS, _FRIGHT, _DANGER, _BACKTRACKS, _REVERSALS, _IDLE, _EARLY, _CELLS_LEFT = range(len(_COUNTS))


class MetricAccumulator:
    def __init__(self, lane_count: int) -> None:
        self.layout = maze.load_mazes()
        self.events = np.zeros((lane_count, len(events.EVENTS)), np.int64)
        self.counts = np.zeros((lane_count, len(_COUNTS)), np.int64)
        self.recent_cells = np.full((lane_count, RECENT_CELLS), maze.WALL)

    def reset(self, mask: Mask) -> None:
        self.events[mask], self.counts[mask], self.recent_cells[mask] = 0, 0, maze.WALL

    def add_step(self, before: Array, after: Array, event_counts: Array, active: Mask) -> None:
        """Count a step of the `active` lanes. `after` is the RAM before any respawn."""
        accumulators = self.events, self.counts, self.recent_cells
        _accumulate_step(before, after, event_counts, active, self.layout.distance, *accumulators)

    def compute_metrics(self, lane_indices: Ints) -> dict[str, Array]:
        total = dict(zip(events.EVENTS, self.events[lane_indices].T, strict=True))
        count = dict(zip(_COUNTS, self.counts[lane_indices].T, strict=True))
        steps = count["steps"]
        return total | {
            "lifetime": steps,
            "pellet_efficiency": total["pellets"] / steps,
            "ghost_efficiency": _divide_or_nan(total["ghosts"], total["power_pellets"]),
            "danger_time": _divide_or_nan(count["danger"], steps - count["fright"]),
            "backtracking": count["backtracks"] / steps,
            "early_pellets": count["early"],
            "reversal_rate": count["reversals"] / steps,
            "idle_time": count["idle"] / steps,
            "fright_time": count["fright"] / steps,
        }


def _divide_or_nan(numerator: Array, denominator: Array) -> Array:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


@compile_kernel
def _accumulate_step(
    previous_memories: Array,
    memories: Array,
    event_counts: Array,
    active: Mask,
    distance: Array,
    totals: Array,
    counts: Array,
    recent_cells: Array,
) -> None:
    for lane in np.flatnonzero(active):
        before, after, count = previous_memories[lane], memories[lane], counts[lane]
        for event in range(totals.shape[1]):
            totals[lane, event] += event_counts[lane, event]
        count[_STEPS] += 1
        if count[_STEPS] <= EARLY_STEPS:
            count[_EARLY] += event_counts[lane, events.PELLETS]
        if ram.get_fright_timer(after):
            count[_FRIGHT] += 1
        else:
            count[_DANGER] += _is_in_danger(after, distance)
        count[_IDLE] += before[ram.X] == after[ram.X] and before[ram.Y] == after[ram.Y]
        if ram.is_in_play(before) or ram.is_in_play(after):  # a respawn is not a move
            count[_REVERSALS] += ram.get_heading(after) == (ram.get_heading(before) + 2) % 4
            left_cell, entered_cell = maze.get_player_cell(before), maze.get_player_cell(after)
            if entered_cell != left_cell:
                recent_cells[lane, count[_CELLS_LEFT] % RECENT_CELLS] = left_cell
                count[_CELLS_LEFT] += 1
                count[_BACKTRACKS] += entered_cell in recent_cells[lane]


@compile_kernel
def _is_in_danger(memory: Array, distance: Array) -> bool:
    for ghost in range(4):
        ghost_distance = distance[
            memory[ram.MAZE], maze.get_player_cell(memory), maze.get_ghost_cell(memory, ghost)
        ]
        if ghost_distance <= DANGER_CELLS and ram.is_dangerous(memory, ghost):
            return True
    return False
