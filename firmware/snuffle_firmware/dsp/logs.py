"""Sums and differences of numbers that are kept as their logarithms, in Q14."""

from ..infer.decay import CURVE
from ..viper import const, micropython, ptr32

OCTAVE = const(1 << 14)


@micropython.viper
def log2(x: int, log: int) -> int:
    """Of x below 2 ** 31, with 0 for 0. Each squaring gives a bit. `log` is only a register."""
    if not x:
        return 0
    log = 30
    while not x >> 30:
        x <<= 1
        log -= 1
    x >>= 16
    for _ in range(14):
        x = x * x + 8192 >> 14
        log += log + (x >> 15)
        x >>= x >> 15
    return log


@micropython.viper
def fall(depth: int, curve: ptr32) -> int:
    """2 ** (28 - depth), for a depth of 0 or more."""
    if depth >= 29 << 14:
        return 0
    upper = curve[depth >> 7 & 127]
    return upper - ((upper - curve[(depth >> 7 & 127) + 1]) * (depth & 127) >> 7) >> (depth >> 14)


@micropython.native
def combine(larger: int, smaller: int, sign: int) -> int:
    """Their sum, or with a sign of -1, their difference."""
    return larger + log2((1 << 28) + sign * fall(larger - smaller, CURVE), 0) - 28 * OCTAVE
