"""A batch of games on either engine: steps, sticky actions, frozen frames and episode ends."""

from typing import Any

import numpy as np

from orexis.core.arrays import Array, Ints, Mask
from orexis.jit.kernels import compile_kernel
from orexis.worlds.pacman import events, ram
from orexis.worlds.pacman.emulator.ale import AleEngine
from orexis.worlds.pacman.emulator.machine import INPUTS, OK, RAM_SIZE, Engine, run_frame
from orexis.worlds.pacman.emulator.native import NativeEngine
from orexis.worlds.pacman.settings import PacmanSettings

_EPISODE_ENDS = ("game", "level", "life")
_GAME, _LEVEL, _LIFE = range(3)

_RULES = np.dtype(
    [
        *((name, "i8") for name in ("engine", "actions", "frame_skip", "end", "time_limit")),
        ("sticky", "f8"),
        ("skip_frozen", "?"),
    ],
    align=True,
)
_LANE = np.dtype(
    [
        ("ram_after_move", "u1", RAM_SIZE),
        ("events", "i8", len(events.EVENTS)),
        *((name, "i8") for name in ("joystick", "steps", "frame", "frames", "lag")),
        ("rng_state", "u8"),
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)


class Game:
    """Its arrays describe the last step, and the next step overwrites them."""

    def __init__(self, settings: PacmanSettings, lane_count: int) -> None:
        self.settings = settings
        engine_class = NativeEngine if settings.engine == "native" else AleEngine
        self.engine: Engine = engine_class(lane_count)
        self._lanes = np.zeros(lane_count, _LANE)
        self._rules = np.zeros(1, _RULES)
        self._rules["engine"] = self.engine.address
        self._rules["end"] = _EPISODE_ENDS.index(settings.episode_end)
        for name in ("actions", "frame_skip", "time_limit", "sticky", "skip_frozen"):
            self._rules[name] = getattr(settings, name)

        self.ram = self.engine.state[:, :RAM_SIZE]
        self.ram_after_move = self._lanes["ram_after_move"]
        """The RAM before any frozen frames of the step."""
        self.events = self._lanes["events"]
        self.terminated, self.truncated = self._lanes["terminated"], self._lanes["truncated"]

        self._start = np.zeros(1, _LANE)
        if settings.skip_frozen:
            self.step(np.zeros(lane_count, np.int64), np.arange(lane_count) == 0)
            self._start["frames"] = self._lanes["frames"][0]
            self.engine.mark_start()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy needs a new engine, since function addresses and views are not portable."""
        state = self._lanes.tobytes(), self.engine.save_machines()
        return Game, (self.settings, len(self._lanes)), state

    def __setstate__(self, state: tuple[bytes, Any]) -> None:
        lane_bytes, machines = state
        self._lanes[:] = np.frombuffer(lane_bytes, _LANE)
        self.engine.restore_machines(machines)

    def reset(self, mask: Mask, seeds: Ints) -> None:
        self.engine.restart_lanes(mask)
        self._lanes[mask] = self._start
        rng_states = [
            np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] for seed in seeds
        ]
        self._lanes["rng_state"][mask] = rng_states

    def step(self, actions: Ints, active: Mask) -> None:
        if not _step_lanes(self._rules, self.engine.state, self._lanes, actions, active):
            raise self.engine.get_error()

    def get_frame_timing(self) -> dict[str, Array]:
        """Return the step's first frame, its frame count, and the frames with the old joystick."""
        return {name: self._lanes[name].copy() for name in ("frame", "frames", "lag")}


def compute_joystick_trace(actions: Ints, first_frame: Ints, frames: Ints, lag: Ints) -> Array:
    """Return the joystick action of each frame since the console's reset, from a game's steps."""
    # A step whose every frame repeats the old position leaves the joystick as it was.
    last_moves = np.maximum.accumulate(np.where(lag < frames, np.arange(1, len(lag) + 1), 0))
    old_positions = np.append(0, actions)[np.append(0, last_moves[:-1])]
    positions, counts = np.stack([old_positions, actions], 1), np.stack([lag, frames - lag], 1)
    trace = np.repeat(positions.ravel(), counts.ravel())
    return np.append(np.zeros(first_frame[0]), trace).astype(np.uint8)


@compile_kernel
def _step_lanes(
    rule_records: Array, machines: Array, lanes: Array, actions: Ints, active: Mask
) -> bool:
    rules, before = rule_records[0], np.empty(RAM_SIZE, np.uint8)
    for action in actions:
        if not 0 <= action < rules["actions"]:
            raise ValueError("An action is negative, or not below the setting actions.")
    for index, lane in enumerate(lanes):
        machine, action = machines[index], actions[index]
        lane["events"][:] = 0
        lane["terminated"] = lane["truncated"] = False
        if not active[index]:
            continue
        lane["frame"] += lane["frames"]
        lane["frames"] = lane["lag"] = 0
        while not ram.is_game_over(machine):
            is_frozen = rules["skip_frozen"] and not (lane["terminated"] or ram.is_in_play(machine))
            if lane["frames"] >= rules["frame_skip"] and not is_frozen:
                break
            if lane["joystick"] != action and _next_uniform(lane) < rules["sticky"]:
                lane["lag"] += 1
            else:
                lane["joystick"] = action
            _copy_ram(machine, before)
            if run_frame(rules["engine"], machine, INPUTS[lane["joystick"]]) != OK:
                return False
            events.count_events(before, machine, lane["events"])
            lane["terminated"] |= _is_early_end(machine, rules["end"])
            lane["frames"] += 1
            if lane["frames"] <= rules["frame_skip"]:
                _copy_ram(machine, lane["ram_after_move"])
        lane["steps"] += 1
        lane["terminated"] |= ram.is_game_over(machine)
        lane["truncated"] = lane["steps"] >= rules["time_limit"] and not lane["terminated"]
    return True


@compile_kernel
def _is_early_end(memory: Array, end: int) -> bool:
    if end == _LEVEL:
        return ram.is_level_cleared(memory) or (
            ram.is_dying(memory) and ram.is_on_last_life(memory)
        )
    return end == _LIFE and ram.is_dying(memory)


@compile_kernel
def _copy_ram(source: Array, target: Array) -> None:
    for address in range(RAM_SIZE):  # a slice assignment is many times slower in Numba
        target[address] = source[address]


@compile_kernel
def _next_uniform(lane: Any) -> float:
    """Return a uniform sample from [0, 1) by SplitMix64. Each `lane` has its own stream."""
    lane["rng_state"] += np.uint64(0x9E3779B97F4A7C15)
    bits = lane["rng_state"]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
