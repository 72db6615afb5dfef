"""A stack's outputs on the fixed, 20-bit scale that trees compare, for trees that follow a PCA."""

from ..viper import const, micropython, ptr32
from .stack import Stack

_ZERO = const(1 << 29)
_MIDDLE = const(1 << 19)


@micropython.viper
def to_levels(at: int, values: ptr32, shift: int):
    """In place: times 2 ** shift, saturating."""
    left = shift if shift > 0 else 0
    right = left - shift
    if right > 31:
        right = 31
    if left > 19:
        left = 19
    most = _MIDDLE >> left
    while at:
        at -= 1
        value = (values[at] - _ZERO) >> right
        if value > most:
            value = most
        elif value + most < 0:
            value = 0 - most
        values[at] = (value << left) + _MIDDLE


class Levels:
    def __init__(self, stack: Stack, exponent: int) -> None:
        self.values = stack.values
        self._parts = stack.run, stack.rows, stack.values, exponent

    @micropython.native
    def run(self) -> None:
        run_stack, rows, values, exponent = self._parts
        to_levels(rows, values, exponent + run_stack())
