"""A thin layer over llvmlite in which code is written with Python's operators."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

BYTE, WORD, POINTER = ir.IntType(8), ir.IntType(32), ir.PointerType()


def _make_operator(name: str) -> Callable[[Value, Value | int], Value]:
    def emit_operation(left: Value, right: Value | int) -> Value:
        emitter = left.emitter
        return Value(emitter, getattr(emitter.builder, name)(left.ir_value, emitter.to_ir(right)))

    return emit_operation


def _make_comparison(sign: str) -> Callable[[Value, Value | int], Value]:
    def emit_operation(left: Value, right: Value | int) -> Value:
        builder = left.emitter.builder
        result = builder.icmp_signed(sign, left.ir_value, left.emitter.to_ir(right))
        return Value(left.emitter, builder.zext(result, WORD))

    return emit_operation


class Value:
    """A 32-bit integer of the generated code. `//` and `%` take it as unsigned."""

    def __init__(self, emitter: FunctionBuilder, ir_value: Any) -> None:
        self.emitter, self.ir_value = emitter, ir_value

    __add__, __sub__, __mul__ = _make_operator("add"), _make_operator("sub"), _make_operator("mul")
    __floordiv__, __mod__ = _make_operator("udiv"), _make_operator("urem")
    __and__, __or__, __xor__ = _make_operator("and_"), _make_operator("or_"), _make_operator("xor")
    __lshift__, __rshift__ = _make_operator("shl"), _make_operator("lshr")
    __lt__, __ge__ = _make_comparison("<"), _make_comparison(">=")
    equals = _make_comparison("==")


class FunctionBuilder:
    """Builds an LLVM function whose arguments are pointers, followed by integers."""

    def __init__(self, module: Any, name: str, pointer_count: int, integer_count: int) -> None:
        ir_type = ir.FunctionType(WORD, [POINTER] * pointer_count + [WORD] * integer_count)
        self.function = ir.Function(module, ir_type, name)
        self.function.linkage = "internal"
        self.builder = ir.IRBuilder(self.append_block())
        self.pointers = self.function.args[:pointer_count]
        self.integers = [Value(self, ir_value) for ir_value in self.function.args[pointer_count:]]
        for pointer in self.pointers:
            pointer.add_attribute("noalias")

    def to_ir(self, value: Value | int) -> Any:
        return value.ir_value if isinstance(value, Value) else WORD(value)

    def to_value(self, value: Value | int) -> Value:
        return Value(self, self.to_ir(value))

    def append_block(self) -> Any:
        return self.function.append_basic_block()

    def to_condition(self, value: Value) -> Any:
        return self.builder.icmp_unsigned("!=", value.ir_value, WORD(0))

    def emit_select(self, condition: Value, if_true: Value | int, if_false: Value | int) -> Value:
        return Value(
            self,
            self.builder.select(
                self.to_condition(condition), self.to_ir(if_true), self.to_ir(if_false)
            ),
        )

    @contextmanager
    def emit_if(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        with self.builder.if_then(self.to_condition(condition), likely):
            yield

    def emit_load(self, pointer: Any, index: Value | int, ir_type: Any = BYTE) -> Value:
        loaded = self.builder.load(self._get_element_pointer(pointer, index, ir_type), typ=ir_type)
        return Value(self, self.builder.zext(loaded, WORD))

    def emit_store(
        self, pointer: Any, index: Value | int, value: Value | int, ir_type: Any = BYTE
    ) -> None:
        self.builder.store(
            self.builder.trunc(self.to_ir(value), ir_type),
            self._get_element_pointer(pointer, index, ir_type),
        )

    def emit_call(
        self, callee: FunctionBuilder, pointers: Sequence[Any], *integers: Value | int
    ) -> Value:
        return Value(
            self, self.builder.call(callee.function, [*pointers, *map(self.to_ir, integers)])
        )

    def emit_switch(self, value: Value, cases: Mapping[int, Any], default: Any) -> None:
        switch = self.builder.switch(value.ir_value, default)
        for key, block in cases.items():
            switch.add_case(WORD(key), block)

    def emit_return(self, value: Value | int) -> None:
        self.builder.ret(self.to_ir(value))

    def _get_element_pointer(self, pointer: Any, index: Value | int, ir_type: Any) -> Any:
        return self.builder.gep(pointer, [self.to_ir(index)], inbounds=True, source_etype=ir_type)


class Fields:
    """Named 32-bit integers stored at `pointer`, or local variables if there is no pointer."""

    def __init__(self, emitter: FunctionBuilder, names: Sequence[str], pointer: Any = None) -> None:
        self.emitter, self.names = emitter, names
        self.pointer = pointer or emitter.builder.alloca(ir.ArrayType(WORD, len(names)))
        self.pointer.type = POINTER

    def __getitem__(self, name: str) -> Value:
        return self.emitter.emit_load(self.pointer, self.names.index(name), WORD)

    def __setitem__(self, name: str, value: Value | int) -> None:
        self.emitter.emit_store(self.pointer, self.names.index(name), value, WORD)

    def copy_from(self, other: Fields) -> None:
        for name in self.names:
            self[name] = other[name]
