"""The console's 13-bit bus: ROM, RAM, the video chip, and the RIOT's timer and switches."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from orexis.worlds.pacman.emulator import rom, video
from orexis.worlds.pacman.emulator.emit import BYTE, POINTER, Fields, FunctionBuilder, Value

CLOCK = ("line", "cycle")
"""Time is `cycle` cycles after the start of scanline `line`, so that a WSYNC makes it constant."""
RIOT = ("joystick", "switches", "timer_set_at", "timer_value", "timer_shift")
JOYSTICK, SWITCHES, TIMER = 0x280, 0x282, 0x284
TIMER_SHIFTS = {0x294: 0, 0x295: 3, 0x296: 6, 0x297: 10}


@dataclass
class SharedDefinitions:
    """The ROM and the helper functions that all functions of the LLVM module use."""

    rom: Any
    beam: FunctionBuilder
    read: FunctionBuilder | None = None
    write: FunctionBuilder | None = None


class Bus:
    """Emits memory access into a function whose pointers begin with RAM, video chip and RIOT."""

    def __init__(self, emitter: FunctionBuilder, shared: SharedDefinitions) -> None:
        self.emitter, self.shared = emitter, shared
        self.pointers = self.ram, chip, riot = emitter.pointers[:3]
        self.video = video.Video(emitter, chip, shared.beam)
        self.riot = Fields(emitter, RIOT, riot)
        self.clock = Fields(emitter, CLOCK)
        self.scratch = Fields(emitter, ["read"])

    @property
    def cycles(self) -> Value:
        return self.clock["line"] * video.LINE_CYCLES + self.clock["cycle"]

    def get_timer_remaining(self) -> Value:
        """Cycles until the timer first reads zero."""
        elapsed = self.cycles - 1 - self.riot["timer_set_at"]
        return (self.riot["timer_value"] - 1 << self.riot["timer_shift"]) - elapsed

    def read_address(self, address: int, bank: int) -> Value:
        """Emit a read from an `address` in `bank` that is known at compile time."""
        emitter, riot = self.emitter, self.riot
        if address & 0x1000:
            return self.read_rom(emitter.to_value(address), bank)
        if not address & 0x80:
            self.video.advance_beam(self.cycles * 3)
            return self.video.read_register(emitter.to_value(address & 0xF))
        if not address & 0x200:
            return emitter.emit_load(self.ram, address & 0x7F)
        if address == TIMER:
            interval = emitter.to_value(1) << riot["timer_shift"]
            return self.get_timer_remaining() + interval - 1 >> riot["timer_shift"] & 0xFF
        return riot[{JOYSTICK: "joystick", SWITCHES: "switches"}[address]]

    def write_address(self, address: int, value: Value) -> None:
        """Emit a write of `value` to an `address` that is known at compile time."""
        clock, register = self.clock, address & 0x3F
        if address in TIMER_SHIFTS:
            self.riot["timer_set_at"], self.riot["timer_value"] = self.cycles, value
            self.riot["timer_shift"] = TIMER_SHIFTS[address]
        elif address & 0x1280 == 0x80:
            self.emitter.emit_store(self.ram, address & 0x7F, value)
        elif address & 0x1080 == 0 and register == video.WSYNC:
            clock["line"] += (clock["cycle"] + (video.LINE_CYCLES - 1)) // video.LINE_CYCLES
            clock["cycle"] = 0
        elif address & 0x1080 == 0 and register in video.REGISTERS:
            self.video.write_register(register, value, clock["line"], clock["cycle"])

    def read_rom(self, address: Value, bank: int) -> Value:
        return self.emitter.emit_load(self.shared.rom, (address & 0xFFF) + bank * rom.BANK_SIZE)

    def read_computed(self, address: Value, bank: int, expect_rom: bool) -> Value:
        """Emit a read from a run-time `address`: inline for the likely device, else by a call."""
        emitter = self.emitter
        assert self.shared.read
        if expect_rom:
            self.scratch["read"], is_other_device = (
                self.read_rom(address, bank),
                address & 0x1000 ^ 0x1000,
            )
        else:
            self.scratch["read"], is_other_device = (
                emitter.emit_load(self.ram, address & 0x7F),
                _is_not_ram(address),
            )
        with emitter.emit_if(is_other_device, likely=False):
            self.scratch["read"] = (
                emitter.emit_call(self.shared.read, self.pointers, address) & 0xFF
            )
        return self.scratch["read"]

    def write_computed(self, address: Value, value: Value) -> None:
        emitter, clock = self.emitter, self.clock
        assert self.shared.write
        with emitter.builder.if_else(emitter.to_condition(_is_not_ram(address)), likely=False) as (
            device,
            ram,
        ):
            with device:
                arguments = address, value, clock["line"], clock["cycle"]
                clock["cycle"] += emitter.emit_call(self.shared.write, self.pointers, *arguments)
            with ram:
                emitter.emit_store(self.ram, address & 0x7F, value)


def _is_not_ram(address: Value) -> Value:
    return address & 0x1280 ^ 0x80


def define_shared(module: Any) -> SharedDefinitions:
    rom_type = ir.ArrayType(BYTE, len(rom.load_image()))
    image = ir.GlobalVariable(module, rom_type, "rom")
    image.initializer = ir.Constant(rom_type, bytearray(rom.load_image()))
    image.global_constant, image.linkage, image.type = True, "internal", POINTER
    shared = SharedDefinitions(image, video.define_beam(module))
    shared.read, shared.write = _define_read(module, shared), _define_write(module, shared)
    return shared


def _define_read(module: Any, shared: SharedDefinitions) -> FunctionBuilder:
    """read(..., address): RAM or the video chip, the only devices that a stray index reaches."""
    emitter = FunctionBuilder(module, "read", pointer_count=3, integer_count=1)
    bus, (address,) = Bus(emitter, shared), emitter.integers
    emitter.emit_return(
        emitter.emit_select(
            address & 0x80,
            emitter.emit_load(bus.ram, address & 0x7F),
            bus.video.read_register(address & 15),
        )
    )
    return emitter


def _define_write(module: Any, shared: SharedDefinitions) -> FunctionBuilder:
    """write(..., address, value, line, cycle): to the video chip. Returns the stall cycles."""
    emitter = FunctionBuilder(module, "write", pointer_count=3, integer_count=4)
    emitter.function.attributes.add("noinline")
    bus, (address, value, line, cycle) = Bus(emitter, shared), emitter.integers
    bus.clock["line"], bus.clock["cycle"] = line, cycle
    before = bus.cycles
    for register in (video.WSYNC, *video.REGISTERS):
        with emitter.emit_if((address & 0x10BF).equals(register)):
            bus.write_address(register, value)
    emitter.emit_return(bus.cycles - before)
    return emitter
