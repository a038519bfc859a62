"""The addresses and meanings of the 128 bytes of RAM. Bytes are widened before any arithmetic."""

import numpy as np

from orexis.core.arrays import Array
from orexis.jit.kernels import compile_kernel

MAZE, GHOST_STATE, HEADING = 0, 1, 5
GHOST_X, X, FRUIT_X, GHOST_Y, Y, FRUIT_Y = 6, 10, 11, 12, 16, 17
PHASE, PELLET_MAP = 39, 59
FRIGHT, POWER_PELLETS, PELLETS_EATEN, SCORE, LIVES = 116, 117, 119, 120, 123

GHOSTS = ("orange", "cyan", "pink", "red")
UP, RIGHT, DOWN, LEFT = range(4)


@compile_kernel
def is_in_play(ram: Array) -> bool:
    """False during the opening tune, a death and the pauses, when the joystick has no effect."""
    return bool(ram[PHASE] == 0xFF)


@compile_kernel
def is_dying(ram: Array) -> bool:
    return bool(0x49 <= ram[PHASE] <= 0x53)


@compile_kernel
def is_level_cleared(ram: Array) -> bool:
    return bool(0x37 <= ram[PHASE] <= 0x47)


@compile_kernel
def is_on_last_life(ram: Array) -> bool:
    return bool(ram[LIVES] & 0x0F == 0)


@compile_kernel
def is_game_over(ram: Array) -> bool:
    return bool(ram[PHASE] == 0x53) and is_on_last_life(ram)


@compile_kernel
def get_heading(ram: Array) -> int:
    return int(np.int64(ram[HEADING]) & 3)


@compile_kernel
def get_fright_timer(ram: Array) -> int:
    return int(np.int64(ram[FRIGHT]) & 0x3F)


@compile_kernel
def get_score(ram: Array) -> int:
    """Return the three score bytes, which are packed decimal with the lowest digits first.

    The game sets the lowest bit to mark the extra life at 10,000 points.
    """
    total = 0
    for index in (2, 1, 0):
        digits = np.int64(ram[SCORE + index])
        total = 100 * total + int(10 * (digits >> 4) + (digits & 15))
    return total


@compile_kernel
def count_power_pellets(ram: Array) -> int:
    bits = np.int64(ram[POWER_PELLETS])
    return int((bits >> 2 & 1) + (bits >> 3 & 1) + (bits >> 4 & 1) + (bits >> 5 & 1))


@compile_kernel
def is_edible(ram: Array, ghost: int) -> bool:
    return bool(ram[GHOST_STATE + ghost] & 0x80)


@compile_kernel
def is_eaten(ram: Array, ghost: int) -> bool:
    """Return whether `ghost` has been eaten and is returning to the pen."""
    return bool(ram[GHOST_STATE + ghost] & 0xD0 == 0x40)


@compile_kernel
def is_dangerous(ram: Array, ghost: int) -> bool:
    return not is_edible(ram, ghost) and not is_eaten(ram, ghost)
