"""Whether a window is worth classifying. snuffle.features.gate defines the test."""

import micropython

from ..infer.verdict import BAD_SIGNAL, NO_ODOUR, OK
from ..pointers import ptr8, ptr32
from .spectrum import Spectrum

_SIGNALS = (NO_ODOUR, OK, BAD_SIGNAL)


@micropython.viper
def judge(
    at: int, ring: ptr32, length: int, channels: int, shifts: ptr8, lively: int, floor_q7: int
) -> int:
    """An index into _SIGNALS. Bit n of lively says that channel n is never flat when it works."""
    for channel in range(channels):
        if shifts[channel] == 29 and lively >> channel & 1:
            return 2
    for channel in range(channels):
        drop = 17 - shifts[channel]  # keep 12 bits of the swing, so that the sums cannot overflow
        if drop < 0:
            drop = 0
        end = at + length
        older = ring[at + 1] - ring[at]
        old = ring[at + 2] - ring[at + 1]
        at += 3
        travel = 0
        jitter = 0
        while at != end:
            step = ring[at] - ring[at - 1]
            change = step + old + older
            travel += ((change ^ change >> 31) - (change >> 31)) >> drop
            change = step - old
            jitter += ((change ^ change >> 31) - (change >> 31)) >> drop
            older = old
            old = step
            at += 1
        if travel << 7 > jitter * floor_q7:
            return 1
        at += length
    return 0


class Gate:
    name = "gate"

    def __init__(self, spectrum: Spectrum, lively: int, floor_q7: int) -> None:
        self._spectrum = spectrum
        self._lively = lively
        self._floor_q7 = floor_q7
        self.signal = OK

    def run(self) -> None:
        window = self._spectrum.window
        self.signal = _SIGNALS[
            judge(
                window.start,
                window.ring,
                window.length,
                window.channels,
                self._spectrum.shifts,
                self._lively,
                self._floor_q7,
            )
        ]
