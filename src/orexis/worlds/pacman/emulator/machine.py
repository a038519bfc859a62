"""The interface of both engines: a batch of machines, and a C function that runs one frame."""

from typing import Any, Protocol

from llvmlite import ir
from numba import types

from orexis.core.arrays import Array, Mask
from orexis.jit.kernels import define_intrinsic

RAM_SIZE = 128
FAULT, OK = 0, 1

UP, DOWN, LEFT, RIGHT = 0x10, 0x20, 0x40, 0x80
_JOYSTICK_BITS = (0, UP, RIGHT, LEFT, DOWN, UP | RIGHT, UP | LEFT, DOWN | RIGHT, DOWN | LEFT)
INPUTS = tuple(0x3FFF ^ bits for bits in _JOYSTICK_BITS)
"""The switches and joystick, active low, for each action of ALE's minimal set."""
RESET_HELD = 0x3EFF


class Engine(Protocol):
    state: Array
    """[B, n] uint8: for each machine its RAM, and then whatever else the engine keeps."""
    address: int
    """The address of the C function `int frame(uint8 *state, int inputs)`."""

    def restart_lanes(self, mask: Mask) -> None:
        """Reset the machines of `mask` to the state of `mark_start`, or else to a new game."""

    def mark_start(self) -> None:
        """Make the current state of machine 0 the start of every game."""

    def get_error(self) -> BaseException:
        """Return the reason why a frame did not return `OK`."""

    def save_machines(self) -> Any:
        """Return the state of all machines in a form that can be pickled."""

    def restore_machines(self, machines: Any) -> None:
        """Restore a result of `save_machines`."""


@define_intrinsic
def run_frame(context: Any, address: Any, state: Any, inputs: Any) -> Any:
    """Call an engine from a kernel. The address is an argument, so the kernel can be cached."""

    def emit_call(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        data = target.make_array(signature.args[1])(target, builder, arguments[1]).data
        frame = builder.inttoptr(
            arguments[0], ir.FunctionType(word, [data.type, word]).as_pointer()
        )
        return builder.call(frame, [data, arguments[2]])

    return types.int32(types.int64, state, types.int32), emit_call
