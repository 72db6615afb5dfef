"""Stands in for MicroPython's time module, on the board's clock."""

from . import machine

_PERIOD = 1 << 30


def ticks_us() -> int:
    return machine.board.now_us() % _PERIOD


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % _PERIOD


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2


def sleep_us(duration_us: int) -> None:
    machine.board.wait_us(duration_us)


def sleep_ms(duration_ms: int) -> None:
    sleep_us(1000 * duration_ms)
