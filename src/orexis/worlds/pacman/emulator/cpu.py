"""The semantics of the 6502 instructions, emitted as LLVM IR for the whole ROM."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from orexis.worlds.pacman.emulator import bus, rom, video
from orexis.worlds.pacman.emulator.emit import BYTE, WORD, Fields, FunctionBuilder, Value
from orexis.worlds.pacman.emulator.machine import FAULT, OK, RAM_SIZE
from orexis.worlds.pacman.emulator.rom import Instruction

# N and Z store the byte that last set them; C, V and D store 0 or 1.
REGISTERS = ("A", "X", "Y", "S", "N", "Z", "C", "V", "D")
_SAVED = ("resume_at", *REGISTERS, *bus.CLOCK)
_LAYOUT = (video.STATE, bus.RIOT, _SAVED)
STATE_SIZE = RAM_SIZE + 4 * sum(map(len, _LAYOUT))

_BRANCHES = {  # name: (flag, the bits to test, taken when any is set)
    "BPL": ("N", 0x80, False),
    "BMI": ("N", 0x80, True),
    "BVC": ("V", 1, False),
    "BVS": ("V", 1, True),
    "BCC": ("C", 1, False),
    "BCS": ("C", 1, True),
    "BEQ": ("Z", 0xFF, False),
    "BNE": ("Z", 0xFF, True),
}


def translate_rom() -> Any:
    """Return a module with `frame(state, inputs)`, which runs one frame and returns OK or FAULT.

    `state` is RAM and then the chips, all zero at power-on. The low byte of `inputs` is the
    joystick, and the next byte is the console's switches.
    """
    module = ir.Module("ms_pacman")
    inner = FunctionBuilder(module, "run", pointer_count=4, integer_count=0)
    _Cpu(inner, bus.define_shared(module)).emit_program()

    emitter = FunctionBuilder(module, "frame", pointer_count=1, integer_count=1)
    emitter.function.linkage = "external"
    (state,), (inputs,) = emitter.pointers, emitter.integers
    offsets = [RAM_SIZE + 4 * sum(map(len, _LAYOUT[:part])) for part in range(len(_LAYOUT))]
    parts = [emitter.builder.gep(state, [WORD(offset)], source_etype=BYTE) for offset in offsets]
    riot = Fields(emitter, bus.RIOT, parts[1])
    riot["joystick"], riot["switches"] = inputs & 0xFF, inputs >> 8
    inner.function.attributes.add("noinline")
    emitter.emit_return(emitter.emit_call(inner, [state, *parts]))
    return module


class _Cpu:
    def __init__(self, emitter: FunctionBuilder, shared: bus.SharedDefinitions) -> None:
        self.emitter = emitter
        self.bus = bus.Bus(emitter, shared)
        self.saved = Fields(emitter, _SAVED, emitter.pointers[3])
        self.registers = Fields(emitter, REGISTERS)
        self.jump = Fields(emitter, ["to"])
        self.program = rom.decode_program()
        self.fault, self.returns = emitter.append_block(), emitter.append_block()
        self.blocks = {address: emitter.append_block() for address in self._find_entry_points()}
        self.instruction: Instruction

    def emit_program(self) -> None:
        emitter, builder = self.emitter, self.emitter.builder
        for name in REGISTERS:
            self.registers[name] = self.saved[name] & 0xFF
        self.bus.clock.copy_from(self.saved)
        resume_addresses = {
            instruction.next_address: instruction.next_address
            for instruction in self.program.values()
            if self._is_frame_end(instruction)
        }
        start_blocks = {
            key: self.blocks[target]
            for key, target in ({0: rom.get_reset_vector()} | resume_addresses).items()
        }
        emitter.emit_switch(self.saved["resume_at"], start_blocks, self.fault)

        builder.position_at_end(self.fault)
        emitter.emit_return(FAULT)
        builder.position_at_end(self.returns)
        calls = [
            instruction.next_address
            for instruction in self.program.values()
            if instruction.name == "JSR"
        ]
        emitter.emit_switch(
            self.jump["to"], {target: self.blocks[target] for target in calls}, self.fault
        )

        emitters = self._build_emitters()
        for start, block in self.blocks.items():
            builder.position_at_end(block)
            address = start
            while not builder.block.is_terminated:
                self.instruction = self.program[address]
                self.bus.clock["cycle"] += self.instruction.cycles
                emitters[self.instruction.name]()
                address = self.instruction.next_address
                if address in self.blocks and not builder.block.is_terminated:
                    builder.branch(self.blocks[address])

    def _find_entry_points(self) -> list[int]:
        points = {rom.get_reset_vector()}
        for instruction in self.program.values():
            if (
                instruction.successors != [instruction.next_address]
                or instruction.name == "JMP"
                or self._is_frame_end(instruction)
            ):
                points.update(instruction.successors)
        return sorted(points)

    def _build_emitters(self) -> dict[str, Callable[[], object]]:
        registers, builder, operand, assign = (
            self.registers,
            self.emitter.builder,
            self._read_operand,
            self._assign_register,
        )
        table: dict[str, Callable[[], object]] = {
            "ADC": lambda: self._add_with_carry(operand(), decimal=True),
            "SBC": lambda: self._add_with_carry(operand() ^ 0xFF, decimal=False),
            "ASL": lambda: self._modify_operand(
                lambda value: value << 1, carry=lambda value: value >> 7
            ),
            "LSR": lambda: self._modify_operand(
                lambda value: value >> 1, carry=lambda value: value & 1
            ),
            "ROL": lambda: self._modify_operand(
                lambda value: value << 1 | registers["C"], carry=lambda value: value >> 7
            ),
            "INC": lambda: self._modify_operand(lambda value: value + 1),
            "DEC": lambda: self._modify_operand(lambda value: value - 1),
            "BIT": self._test_bits,
            "PHA": lambda: self._push_byte(registers["A"]),
            "PLA": lambda: assign("A", self._pull_byte()),
            "TXS": lambda: registers.__setitem__("S", registers["X"]),
            "JMP": lambda: builder.branch(self.blocks[self.instruction.target]),
            "JSR": self._call_subroutine,
            "RTS": self._return_from_subroutine,
            "BRK": lambda: builder.branch(self.fault),
            "NOP": lambda: None,
            "SEI": lambda: None,
        }
        for name, logic in (("AND", operator.and_), ("ORA", operator.or_), ("EOR", operator.xor)):
            table[name] = partial(
                lambda logic: assign("A", logic(registers["A"], operand())), logic
            )
        for name, compare in zip(("A", "X", "Y"), ("CMP", "CPX", "CPY"), strict=True):
            table[f"LD{name}"] = partial(lambda name: assign(name, operand()), name)
            table[f"ST{name}"] = partial(lambda name: self._store_result(registers[name]), name)
            table[compare] = partial(self._compare_register, name)
        for name in ("X", "Y"):
            table[f"IN{name}"] = partial(lambda name: assign(name, registers[name] + 1), name)
            table[f"DE{name}"] = partial(lambda name: assign(name, registers[name] - 1), name)
            table[f"TA{name}"] = partial(lambda name: assign(name, registers["A"]), name)
            table[f"T{name}A"] = partial(lambda name: assign("A", registers[name]), name)
        for flag in ("C", "D"):
            table[f"CL{flag}"] = partial(registers.__setitem__, flag, 0)
            table[f"SE{flag}"] = partial(registers.__setitem__, flag, 1)
        return table | {name: partial(self._emit_branch, *test) for name, test in _BRANCHES.items()}

    def _assign_register(self, register: str, value: Value) -> None:
        self.registers[register] = self.registers["N"] = self.registers["Z"] = value & 0xFF

    def _get_base_and_index(self) -> tuple[Value, Value]:
        instruction = self.instruction
        index = self.registers[instruction.mode[-1].upper()]
        if instruction.mode != "indy":
            return self.emitter.to_value(instruction.operand), index
        low, high = (
            self.bus.read_address(instruction.operand + half & 0xFF, instruction.bank)
            for half in (0, 1)
        )
        return high << 8 | low, index

    def _read_operand(self) -> Value:
        instruction = self.instruction
        if instruction.mode == "imm":
            return self.emitter.to_value(instruction.operand)
        if instruction.mode in ("zp", "abs"):
            if instruction.operand == bus.TIMER:
                self._skip_polling()
            return self.bus.read_address(instruction.operand, instruction.bank)
        base, index = self._get_base_and_index()
        if instruction.mode.startswith("zp"):
            return self.bus.read_computed(base + index & 0xFF, instruction.bank, expect_rom=False)
        self.bus.clock["cycle"] += (base & 0xFF) + index >> 8
        in_rom = instruction.mode == "indy" or bool(instruction.operand & 0x1000)
        return self.bus.read_computed(base + index, instruction.bank, in_rom)

    def _store_result(self, value: Value) -> None:
        instruction = self.instruction
        if instruction.mode in ("zp", "abs"):
            self.bus.write_address(instruction.operand, value)
            if self._is_frame_end(instruction):
                self._end_frame()
        else:
            base, index = self._get_base_and_index()
            wrap = 0xFF if instruction.mode.startswith("zp") else 0xFFFF
            self.bus.write_computed(base + index & wrap, value)

    def _modify_operand(
        self, change: Callable[[Value], Value], carry: Callable[[Value], Value] | None = None
    ) -> None:
        in_accumulator = self.instruction.mode == "imp"
        old = self.registers["A"] if in_accumulator else self._read_operand()
        self._assign_register("A" if in_accumulator else "Z", change(old))
        if carry:
            self.registers["C"] = carry(old)
        if not in_accumulator:
            self._store_result(self.registers["Z"])

    def _add_with_carry(self, operand: Value, decimal: bool) -> None:
        """The ROM never subtracts in decimal mode, and reads only C after a decimal sum."""
        registers, accumulator, carry = self.registers, self.registers["A"], self.registers["C"]
        total = accumulator + operand + carry
        registers["V"], registers["C"] = (
            ((accumulator ^ total) & (operand ^ total)) >> 7 & 1,
            total >> 8,
        )
        self._assign_register("A", total)
        if decimal:
            with self.emitter.emit_if(registers["D"], likely=False):
                units = (accumulator & 15) + (operand & 15) + carry
                tens = (accumulator >> 4) + (operand >> 4) + units // 10
                registers["C"] = tens >= 10
                self._assign_register("A", tens % 10 << 4 | units % 10)

    def _compare_register(self, register: str) -> None:
        left, right = self.registers[register], self._read_operand()
        self.registers["C"] = left >= right
        self._assign_register("Z", left - right)

    def _test_bits(self) -> None:
        value = self._read_operand()
        self.registers["N"], self.registers["V"], self.registers["Z"] = (
            value,
            value >> 6 & 1,
            value & self.registers["A"],
        )

    def _emit_branch(self, flag: str, bits: int, when_set: bool) -> None:
        instruction, test = self.instruction, self.registers[flag] & bits
        with self.emitter.emit_if(test if when_set else test.equals(0)):
            self.bus.clock["cycle"] += self._count_taken_cycles(instruction)
            self.emitter.builder.branch(self.blocks[instruction.target])

    @staticmethod
    def _count_taken_cycles(branch: Instruction) -> int:
        return 1 + (branch.target >> 8 != branch.next_address >> 8)

    def _push_byte(self, value: Value) -> None:
        self.bus.write_computed(self.registers["S"] | 0x100, value)
        self.registers["S"] = self.registers["S"] - 1 & 0xFF

    def _pull_byte(self) -> Value:
        self.registers["S"] = self.registers["S"] + 1 & 0xFF
        return self.bus.read_computed(
            self.registers["S"] | 0x100, self.instruction.bank, expect_rom=False
        )

    def _call_subroutine(self) -> None:
        for byte in (self.instruction.next_address - 1).to_bytes(2, "big"):
            self._push_byte(self.emitter.to_value(byte))
        self.emitter.builder.branch(self.blocks[self.instruction.target])

    def _return_from_subroutine(self) -> None:
        address = (self._pull_byte() | self._pull_byte() << 8) + 1
        self.jump["to"] = address & 0xFFF | rom.ORIGINS[self.instruction.bank]
        self.emitter.builder.branch(self.returns)

    def _skip_polling(self) -> None:
        """In a loop that only waits for the timer, skip to its last iteration."""
        branch = self.program[self.instruction.next_address]
        if branch.name == "BNE" and branch.target == self.instruction.address:
            iteration_cycles = (
                self.instruction.cycles + branch.cycles + self._count_taken_cycles(branch)
            )
            left = self.bus.get_timer_remaining()
            with self.emitter.emit_if(left >= 0):
                self.bus.clock["cycle"] += (
                    (left + (iteration_cycles - 1)) // iteration_cycles * iteration_cycles
                )

    def _is_frame_end(self, store: Instruction) -> bool:
        """Whether this is the `LDA #0; STA VSYNC` that ends the vertical sync."""
        load = self.program.get(store.address - 2)
        clears = load is not None and (load.name, load.mode, load.operand) == ("LDA", "imm", 0)
        return clears and (store.name, store.mode, store.operand) == ("STA", "zp", video.VSYNC)

    def _end_frame(self) -> None:
        clock, saved = self.bus.clock, self.saved
        for name in REGISTERS:
            saved[name] = self.registers[name]
        # Count lines from here, so that time never overflows.
        self.bus.video.advance_beam(self.bus.cycles * 3)
        self.bus.video.chip["drawn_until"] = clock["cycle"] * 3
        self.bus.riot["timer_set_at"] -= clock["line"] * video.LINE_CYCLES
        saved["line"], saved["cycle"], saved["resume_at"] = (
            0,
            clock["cycle"],
            self.instruction.next_address,
        )
        self.emitter.emit_return(OK)
