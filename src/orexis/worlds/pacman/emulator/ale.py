"""The reference engine: the Arcade Learning Environment, which also renders frames."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from ale_py import ALEInterface, LoggerMode

from orexis.core.arrays import Array, Mask
from orexis.worlds.pacman.emulator import rom
from orexis.worlds.pacman.emulator.machine import FAULT, INPUTS, OK, RAM_SIZE


def create_ale() -> Any:
    """Return an ALE at the start of a game, with no sticky actions and one frame per action."""
    rom.load_image()
    ALEInterface.setLoggerMode(LoggerMode.Error)
    ale = ALEInterface()
    ale.setInt("random_seed", 0)
    ale.setFloat("repeat_action_probability", 0.0)
    ale.loadROM(str(rom.get_path()))
    ale.reset_game()
    return ale


@cache
def get_initial_ram() -> Array:
    ram: Array = create_ale().getRAM()
    return ram


class AleEngine:
    """One ALE for each lane, behind the same C function as the native engine."""

    def __init__(self, lane_count: int) -> None:
        self.emulators = [create_ale() for _ in range(lane_count)]
        self.ale_actions = dict(zip(INPUTS, self.emulators[0].getMinimalActionSet(), strict=True))
        self.state = np.array([emulator.getRAM() for emulator in self.emulators])
        self._state_address = self.state.ctypes.data
        self._error: BaseException = RuntimeError("ALE was interrupted")
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
            self._run_frame
        )
        self.address = int(ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
        self.mark_start()

    def restart_lanes(self, mask: Mask) -> None:
        for lane in np.flatnonzero(mask):
            self.emulators[lane].restoreState(self._start)
        self.state[mask] = self._start_ram

    def mark_start(self) -> None:
        self._start, self._start_ram = self.emulators[0].cloneState(), self.state[0].copy()

    def get_error(self) -> BaseException:
        return self._error

    def save_machines(self) -> tuple[list[Any], Array]:
        return [emulator.cloneState() for emulator in self.emulators], self.state.copy()

    def restore_machines(self, machines: tuple[list[Any], Array]) -> None:
        ale_states, self.state[:] = machines
        for emulator, ale_state in zip(self.emulators, ale_states, strict=True):
            emulator.restoreState(ale_state)

    def _run_frame(self, state: int, inputs: int) -> int:
        try:
            lane = (state - self._state_address) // RAM_SIZE
            self.emulators[lane].act(self.ale_actions[inputs])
            self.emulators[lane].getRAM(self.state[lane])
        except BaseException as error:  # an exception cannot propagate through the calling kernel
            self._error = error
            return FAULT
        return OK
