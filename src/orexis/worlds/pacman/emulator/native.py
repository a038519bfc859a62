"""The fast engine: the ROM translated to machine code once, and kept in the cache directory."""

import ctypes
import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from orexis.core.arrays import Array, Mask
from orexis.jit.cache import get_cache_directory
from orexis.worlds.pacman.emulator import ale, cpu, rom
from orexis.worlds.pacman.emulator.machine import INPUTS, RAM_SIZE, RESET_HELD

_CHECKSUM_SIZE = hashlib.sha256().digest_size


class NativeEngine:
    def __init__(self, lane_count: int) -> None:
        self.address = _link_frame_function()[1]
        self._start = _boot_machine()
        self.state = np.tile(self._start, (lane_count, 1))

    def restart_lanes(self, mask: Mask) -> None:
        self.state[mask] = self._start

    def mark_start(self) -> None:
        self._start = self.state[0].copy()

    def get_error(self) -> BaseException:
        return RuntimeError('The game left its translated code. Use world.engine = "ale".')

    def save_machines(self) -> Array:
        return self.state.copy()

    def restore_machines(self, machines: Array) -> None:
        self.state[:] = machines


@cache
def _boot_machine() -> Array:
    """Boot and press reset. ALE also presses select, which changes only RAM, so copy its RAM."""
    frame = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(_link_frame_function()[1])
    state = np.zeros(cpu.STATE_SIZE, np.uint8)
    for inputs in [INPUTS[0]] * 60 + [RESET_HELD] * 8:
        frame(state.ctypes.data, inputs)
    state[:RAM_SIZE] = ale.get_initial_ram()
    return state


@cache
def _link_frame_function() -> tuple[Any, int]:
    """Return the linker, which must outlive every call, and the address of `frame`."""
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _create_target_machine())
    linker.add_object_file(llvm.ObjectFileRef.from_data(load_object_code()))
    linker.finalize_object()
    return linker, linker.get_function_address("frame")


def load_object_code() -> bytes:
    """Return the cached code if its checksum matches, since linking a corrupt file would crash."""
    key = hashlib.sha256(rom.load_image())
    key.update(f"{llvm.llvm_version_info}{llvm.get_process_triple()}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        key.update(source.read_bytes())
    path = get_cache_directory() / f"ms-pacman-{key.hexdigest()[:16]}.bin"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_CHECKSUM_SIZE:]).digest() == stored[:_CHECKSUM_SIZE]:
            return stored[_CHECKSUM_SIZE:]
    code = _compile_rom()
    with suppress(OSError):  # a full cache only costs the next process this translation
        temporary_path = path.with_suffix(f".{os.getpid()}")
        temporary_path.write_bytes(hashlib.sha256(code).digest() + code)
        temporary_path.replace(path)
    return code


def _create_target_machine() -> Any:
    """Target a generic CPU: tuning gains nothing, and cluster nodes share a home directory."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=2, jit=True)


def _compile_rom() -> bytes:
    target = _create_target_machine()
    module = llvm.parse_assembly(str(cpu.translate_rom()))
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    return bytes(target.emit_object(module))
