"""Stands in for MicroPython's machine module, as far as the firmware uses it."""

import select
import sys

from .board import Board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def connect(new_board: Board, new_id: bytes = b"") -> None:
    global board, _id
    board, _id = new_board, new_id


board: Board
_id = b""


def freq(cpu_hz: int) -> None:
    board.cpu_hz = cpu_hz


def unique_id() -> bytes:
    return _id


def idle() -> None:
    """Sleep until an interrupt: the next conversion or, with the ADC off, console input."""
    if board.clock_hz:
        board.run_until(board.next_conversion_us())
    else:
        console = select.poll()
        console.register(sys.stdin, select.POLLIN)
        console.poll(100)


class Pin:
    IN, OUT, PULL_UP, IRQ_FALLING = 0, 1, 1, 4

    def __init__(self, number: int, mode: int = IN, pull: int = 0, value: int = 0) -> None:
        self.number = number
        if mode == Pin.OUT:
            self.value(value)

    def value(self, level: int | None = None) -> int:
        if level is not None:
            board.levels[self.number] = level
        return board.read_pin(self.number)

    def irq(
        self,
        handler: "Callable[[Pin], None] | None",
        trigger: int = IRQ_FALLING,
        hard: bool = False,
    ) -> None:
        if self.number == board.pins["drdy"]:
            board.on_ready = (
                (lambda: handler(self)) if handler and trigger & Pin.IRQ_FALLING else None
            )


class SPI:
    def __init__(
        self, bus: int, baudrate: int, polarity: int, phase: int, sck: Pin, mosi: Pin, miso: Pin
    ) -> None:
        self._wiring = {"sck": sck.number, "mosi": mosi.number, "miso": miso.number}
        self._mode = 2 * polarity + phase

    def write_readinto(self, sent: bytes | bytearray, received: bytearray) -> None:
        received[:] = board.transfer(self._wiring, self._mode, sent)


class PWM:
    def __init__(self, pin: Pin, freq: int, duty_u16: int) -> None:
        if pin.number == board.pins["clkin"] and 0.4 <= duty_u16 / 0x10000 <= 0.6:
            board.set_clock(board.cpu_hz / round(board.cpu_hz / freq))  # as an RP2040 divides

    def deinit(self) -> None:
        board.set_clock(0)
