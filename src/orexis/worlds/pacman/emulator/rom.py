"""The cartridge: its bytes, and every 6502 instruction that a walk from reset can reach."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ale_py import roms

from orexis.errors import OrexisError

MD5 = "87e79cd41ce136fd4f72cc6e2c161bee"
BANK_SIZE = 0x1000
ORIGINS = (0xD000, 0xF000)
"""Where each bank was assembled to run, so that an address also names its bank."""
BANK_SWITCHES = {0x1FF8: 0, 0x1FF9: 1}

# The instructions that the ROM uses, as opcode/base cycles for each addressing mode.
_TABLE = """
    imp   imm   zp    zpx   zpy   abs   absx  absy  indy
ADC .     69/2  65/3  75/4  .     6D/4  7D/4  79/4  71/5
AND .     29/2  25/3  35/4  .     2D/4  3D/4  39/4  31/5
CMP .     C9/2  C5/3  D5/4  .     CD/4  DD/4  D9/4  D1/5
EOR .     49/2  45/3  55/4  .     4D/4  5D/4  59/4  51/5
LDA .     A9/2  A5/3  B5/4  .     AD/4  BD/4  B9/4  B1/5
ORA .     09/2  05/3  15/4  .     0D/4  1D/4  19/4  11/5
SBC .     E9/2  E5/3  F5/4  .     ED/4  FD/4  F9/4  F1/5
STA .     .     85/3  95/4  .     8D/4  9D/5  99/5  91/6
ASL 0A/2  .     06/5  16/6  .     0E/6  1E/7  .     .
LSR 4A/2  .     46/5  56/6  .     4E/6  5E/7  .     .
ROL 2A/2  .     26/5  36/6  .     2E/6  3E/7  .     .
DEC .     .     C6/5  D6/6  .     CE/6  DE/7  .     .
INC .     .     E6/5  F6/6  .     EE/6  FE/7  .     .
BIT .     .     24/3  .     .     2C/4  .     .     .
CPX .     E0/2  E4/3  .     .     EC/4  .     .     .
CPY .     C0/2  C4/3  .     .     CC/4  .     .     .
LDX .     A2/2  A6/3  .     B6/4  AE/4  .     BE/4  .
LDY .     A0/2  A4/3  B4/4  .     AC/4  BC/4  .     .
STX .     .     86/3  .     96/4  8E/4  .     .     .
STY .     .     84/3  94/4  .     8C/4  .     .     .
JMP .     .     .     .     .     4C/3  .     .     .
JSR .     .     .     .     .     20/6  .     .     .
"""
_IMPLIED = """
CLC 18/2  SEC 38/2  CLD D8/2  SED F8/2  SEI 78/2  NOP EA/2  DEX CA/2  DEY 88/2  INX E8/2  INY C8/2
TAX AA/2  TAY A8/2  TXA 8A/2  TXS 9A/2  TYA 98/2  PHA 48/3  PLA 68/4  RTS 60/6  BRK 00/7
"""
_BRANCHES = "BPL 10/2  BMI 30/2  BVC 50/2  BVS 70/2  BCC 90/2  BCS B0/2  BNE D0/2  BEQ F0/2"


@dataclass(frozen=True)
class Instruction:
    address: int
    name: str
    mode: str
    cycles: int
    operand: int
    next_address: int
    """The next instruction in order: in the other bank after a bank switch."""

    @property
    def bank(self) -> int:
        return ORIGINS.index(self.address & 0xF000)

    @property
    def target(self) -> int:
        """Where a branch, a jump or a call goes."""
        if self.mode == "rel":
            return self.next_address + (self.operand ^ 0x80) - 0x80
        return ORIGINS[self.bank] | self.operand % BANK_SIZE

    @property
    def successors(self) -> list[int]:
        if self.name in ("RTS", "BRK"):
            return []
        if self.name == "JMP":
            return [self.target]
        can_fall_through = self.mode == "rel" or self.name == "JSR"
        return [self.target, self.next_address] if can_fall_through else [self.next_address]


def get_path() -> Path:
    return Path(str(roms.get_rom_path("ms_pacman")))


@cache
def load_image() -> bytes:
    """Return the ROM from ale-py. The RAM map and the timing are valid for this ROM only."""
    data = get_path().read_bytes()
    if hashlib.md5(data, usedforsecurity=False).hexdigest() != MD5:
        raise OrexisError(f"{get_path()} is not the Ms. Pac-Man ROM that Orexis knows (MD5 {MD5}).")
    return data


def get_reset_vector() -> int:
    return ORIGINS[1] | int.from_bytes(load_image()[-4:-2], "little") % BANK_SIZE


def decode_program() -> dict[int, Instruction]:
    """The reachable instructions, in order of address."""
    instructions: dict[int, Instruction] = {}
    pending_addresses = [get_reset_vector()]
    while pending_addresses:
        address = pending_addresses.pop()
        if address not in instructions:
            instructions[address] = _decode_instruction(address)
            pending_addresses += instructions[address].successors
    return dict(sorted(instructions.items()))


def _decode_instruction(address: int) -> Instruction:
    offset = ORIGINS.index(address & 0xF000) * BANK_SIZE + address % BANK_SIZE
    name, mode, cycles = _parse_opcode_table()[load_image()[offset]]
    size = 1 if mode == "imp" else 3 if mode.startswith("abs") else 2
    operand = int.from_bytes(load_image()[offset + 1 : offset + size], "little")
    next_address = address + size
    if name == "STA" and mode == "abs" and operand & 0x1FFF in BANK_SWITCHES:
        next_address = ORIGINS[BANK_SWITCHES[operand & 0x1FFF]] | next_address % BANK_SIZE
    return Instruction(address, name, mode, cycles, operand, next_address)


@cache
def _parse_opcode_table() -> dict[int, tuple[str, str, int]]:
    modes, *rows = (line.split() for line in _TABLE.strip().splitlines())
    entries = [(name, *entry) for name, *row in rows for entry in zip(modes, row, strict=True)]
    for mode, words in (("imp", _IMPLIED.split()), ("rel", _BRANCHES.split())):
        entries += [
            (name, mode, entry) for name, entry in zip(words[::2], words[1::2], strict=True)
        ]
    return {
        int(entry[:2], 16): (name, mode, int(entry[3]))
        for name, mode, entry in entries
        if entry[1:]
    }
