"""The four mazes as graphs of cells, read from the ROM. A cell is `row * COLUMNS + column`."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from orexis.core.arrays import Array
from orexis.jit.kernels import compile_kernel
from orexis.worlds.pacman import ram
from orexis.worlds.pacman.emulator import rom

MAZES, ROWS, COLUMNS = 4, 14, 19
CELLS = ROWS * COLUMNS
WALL, UNREACHABLE = -1, 255

COLUMN_X = np.array([*range(18, 83, 8), 88, *range(94, 159, 8)])
ROW_Y = 2 + 12 * np.arange(ROWS)
TUNNEL_WRAP = 160

# The nearest centre to each x and y. A tie goes right or down, and x wraps through the tunnel.
_CENTRES_X = np.append(COLUMN_X, COLUMN_X[0] + TUNNEL_WRAP)
COLUMN_AT = np.digitize(np.arange(256), (_CENTRES_X[1:] + _CENTRES_X[:-1]) / 2) % COLUMNS
ROW_AT = np.digitize(np.arange(256), (ROW_Y[1:] + ROW_Y[:-1]) / 2)

_EXITS_IN_ROM = 0x1E27
_PEN = np.s_[:, 5:8, 8:11]
_PELLET_BYTE = (0, 1, 1, 1, 1, 2, 2, 2, 2, 0, 1, 1, 1, 1, 2, 2, 2, 2, 0)
_PELLET_BIT = (6, 7, 5, 3, 1, 0, 2, 4, 6, 0, 6, 4, 2, 0, 1, 3, 5, 7, 4)
_POWER_PELLET_BIT = {(1, 0): 5, (1, 18): 3, (12, 0): 4, (12, 18): 2}


class MazeLayout(NamedTuple):
    is_open: Array
    """[maze, cell]"""
    neighbors: Array
    """[maze, cell, direction] The next cell, or WALL."""
    distance: Array
    """[maze, cell, cell] Along the corridors, or UNREACHABLE."""
    nearest_cells: Array
    """[maze, cell, rank] All cells in order of distance, starting with the cell itself."""
    pellet_byte: Array
    """[cell] The RAM address whose bit is set while the cell's pellet is uneaten."""
    pellet_bit: Array
    """[maze, cell] The mask of that bit, or 0 for a cell that never has a pellet."""


@cache
def load_mazes() -> MazeLayout:
    exits = _read_exits()
    is_open = exits > 0
    is_open[_PEN] = False
    cells = np.where(is_open, np.arange(CELLS).reshape(ROWS, COLUMNS), WALL)
    up, right, down, left = (
        np.roll(cells, shift, axis) for shift, axis in ((1, 1), (-1, 2), (-1, 1), (1, 2))
    )
    up[:, 0] = down[:, -1] = WALL
    no_tunnel = exits[:, :, 0] & 1 == 0
    left[:, :, 0][no_tunnel] = right[:, :, -1][no_tunnel] = WALL
    neighbors = np.stack([up, right, down, left], axis=-1)
    neighbors[~is_open] = WALL
    neighbors = neighbors.reshape(MAZES, CELLS, 4)

    is_adjacent = (neighbors[..., None] == np.arange(CELLS)).any(axis=2)
    distance = np.array(
        [shortest_path(graph, method="D", unweighted=True) for graph in is_adjacent]
    )

    pellet_byte = ram.PELLET_MAP + 3 * np.arange(ROWS)[:, None] + np.array(_PELLET_BYTE)
    pellet_bit = is_open * (1 << np.array(_PELLET_BIT))
    pellet_bit[:, :, COLUMNS // 2] = 0
    for (row, column), bit in _POWER_PELLET_BIT.items():
        pellet_byte[row, column], pellet_bit[:, row, column] = ram.POWER_PELLETS, 1 << bit
    return MazeLayout(
        is_open.reshape(MAZES, CELLS),
        neighbors,
        np.minimum(distance, UNREACHABLE).astype(np.uint8),
        distance.argsort(axis=2, kind="stable").astype(np.int16),
        pellet_byte.reshape(CELLS),
        pellet_bit.reshape(MAZES, CELLS),
    )


def _read_exits() -> Array:
    """Return [maze, row, column] one nibble per cell. The ROM stores the left half of each row."""
    packed = np.frombuffer(rom.load_image(), np.uint8, MAZES * ROWS * 6, _EXITS_IN_ROM)
    nibbles = np.stack([packed >> 4, packed & 15], axis=-1).reshape(MAZES, ROWS, 12)
    left_half = nibbles[:, :, COLUMN_X[: COLUMNS // 2 + 1] >> 3]
    return np.concatenate([left_half, left_half[:, :, -2::-1]], axis=2)


@compile_kernel
def get_player_cell(memory: Array) -> int:
    return int(ROW_AT[memory[ram.Y]] * COLUMNS + COLUMN_AT[memory[ram.X]])


@compile_kernel
def get_ghost_cell(memory: Array, ghost: int) -> int:
    x, y = memory[ram.GHOST_X + ghost], memory[ram.GHOST_Y + ghost]
    return int(ROW_AT[y] * COLUMNS + COLUMN_AT[x])


@compile_kernel
def has_pellet(memory: Array, layout: MazeLayout, cell: int) -> bool:
    return bool(memory[layout.pellet_byte[cell]] & layout.pellet_bit[memory[ram.MAZE], cell])
