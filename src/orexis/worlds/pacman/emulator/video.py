"""The parts of the video chip that the game reads: the beam position, and the collision of player 0
with the ball, by which it detects that a power pellet was eaten."""

from typing import Any

from orexis.worlds.pacman.emulator.emit import Fields, FunctionBuilder, Value

LINE_CYCLES, LINE_CLOCKS, BLANK_CLOCKS, PIXELS = 76, 228, 68, 160

VSYNC, VBLANK, WSYNC, CTRLPF, REFP0, RESP0, RESBL = 0x00, 0x01, 0x02, 0x0A, 0x0B, 0x10, 0x14
GRP0, GRP1, ENABL, HMP0, HMBL, VDELP0 = 0x1B, 0x1C, 0x1F, 0x20, 0x24, 0x25
HMOVE, HMCLR, CXCLR = 0x2A, 0x2B, 0x2C

STATE = (
    *("player_x", "player_motion", "sprite", "old_sprite", "delayed", "mirrored"),
    *("ball_x", "ball_motion", "ball_shown", "ball_width"),
    *("blank", "drawn_until", "collided"),
)
_LATCHES = {  # register: (field, the bits that it keeps)
    VBLANK: ("blank", 0x02),
    CTRLPF: ("ball_width", 0x30),
    REFP0: ("mirrored", 0x08),
    GRP0: ("sprite", 0xFF),
    ENABL: ("ball_shown", 0x02),
    HMP0: ("player_motion", 0xF0),
    HMBL: ("ball_motion", 0xF0),
    VDELP0: ("delayed", 0x01),
}
_DELAYED_REGISTERS = (GRP0, GRP1, REFP0, VBLANK)
REGISTERS = (*_LATCHES, GRP1, RESP0, RESBL, HMOVE, HMCLR, CXCLR)
"""The registers that matter, WSYNC and VSYNC aside."""


class Video:
    """Emits the chip's behaviour with `emitter`. `beam` is the function from `define_beam`."""

    def __init__(self, emitter: FunctionBuilder, pointer: Any, beam: FunctionBuilder) -> None:
        self.emitter, self.beam = emitter, beam
        self.chip = Fields(emitter, STATE, pointer)

    def write_register(self, register: int, value: Value, line: Value, cycle: Value) -> None:
        """A write at `cycle` cycles after the start of scanline `line`."""
        chip = self.chip
        now = line * LINE_CLOCKS + cycle * 3
        if register not in (HMP0, HMBL, HMCLR):
            self.advance_beam(now + int(register in _DELAYED_REGISTERS))
        if register == ENABL:
            chip["drawn_until"] = now
        if register in _LATCHES:
            name, bits = _LATCHES[register]
            chip[name] = value & bits
        elif register == GRP1:
            chip["old_sprite"] = chip["sprite"]
        elif register in (RESP0, RESBL):
            name, lag = ("player_x", 5) if register == RESP0 else ("ball_x", 4)
            clock = cycle * 3 % LINE_CLOCKS
            visible_x = (clock + (lag - BLANK_CLOCKS)) % PIXELS
            chip[name] = self.emitter.emit_select(clock < BLANK_CLOCKS, lag - 2, visible_x)
        elif register == HMOVE:
            for sprite_name in ("player", "ball"):
                leftward = (chip[f"{sprite_name}_motion"] >> 4 ^ 8) - 8
                chip[f"{sprite_name}_x"] = (chip[f"{sprite_name}_x"] + PIXELS - leftward) % PIXELS
        elif register == HMCLR:
            chip["player_motion"] = chip["ball_motion"] = 0
        elif register == CXCLR:
            chip["collided"] = 0

    def advance_beam(self, now: Value) -> None:
        with self.emitter.emit_if(self.chip["ball_shown"], likely=False):
            self.emitter.emit_call(self.beam, [self.chip.pointer], now)

    def read_register(self, register: Value) -> Value:
        """The collision latch (CXP0FB); fire buttons, never pressed; and 0 for the rest."""
        fire = self.emitter.emit_select((register & 0xE).equals(12), 0x80, 0)
        return self.emitter.emit_select(register.equals(2), self.chip["collided"] << 6, fire)


def define_beam(module: Any) -> FunctionBuilder:
    """beam(chip, now): advance the beam, and latch any pixel common to player and ball."""
    emitter = FunctionBuilder(module, "beam", pointer_count=1, integer_count=1)
    emitter.function.attributes.add("noinline")
    chip, (now,) = Fields(emitter, STATE, emitter.pointers[0]), emitter.integers
    previous_time = chip["drawn_until"]
    chip["drawn_until"] = now
    sprite = emitter.emit_select(chip["delayed"], chip["old_sprite"], chip["sprite"])
    with emitter.emit_if(sprite.equals(0) | chip["blank"]):
        emitter.emit_return(0)
    with emitter.emit_if((chip["ball_x"] + (PIXELS + 7) - chip["player_x"]) % PIXELS >= 15):
        emitter.emit_return(0)
    width = emitter.to_value(1) << (chip["ball_width"] >> 4)
    for offset in range(8):
        pixel = (chip["ball_x"] + offset) % PIXELS
        column = (pixel + PIXELS - chip["player_x"]) % PIXELS
        bit = emitter.emit_select(chip["mirrored"], column, column ^ 7) & 7
        delay = (pixel + (BLANK_CLOCKS + LINE_CLOCKS) - previous_time % LINE_CLOCKS) % LINE_CLOCKS
        overlap = (width >= offset + 1) & (column < 8) & sprite >> bit
        chip["collided"] |= overlap & (delay < now - previous_time)
    emitter.emit_return(0)
    return emitter
