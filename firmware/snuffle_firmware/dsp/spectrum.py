"""Block scaling around the FFT, which is generated for each model's window and band."""

import micropython

from ..pointers import ptr8, ptr32, words
from .window import Window


@micropython.viper
def find_shifts(at: int, ring: ptr32, length: int, channels: int, shifts: ptr8):
    """For each channel, the left shift that makes its swing about its first sample fill 29 bits."""
    for channel in range(channels):
        first = ring[at]
        end = at + length
        bits = 0
        while at != end:
            swing = ring[at] - first
            bits |= swing ^ swing >> 31
            at += 1
        shift = 29
        while bits:
            bits >>= 1
            shift -= 1
        shifts[channel] = shift
        at += length


class Spectrum:
    name = "spectrum"

    def __init__(self, window: Window, fft, bins: int, scratch_words: int) -> None:
        self.window = window
        self.bins = bins
        self.shifts = bytearray(window.channels)
        self.values = words(2 * bins * window.channels)  # real, imaginary; each plus 2 ** 29
        self._fft = fft
        self._scratch = words(scratch_words)

    def run(self) -> None:
        window = self.window
        find_shifts(window.start, window.ring, window.length, window.channels, self.shifts)
        self._fft(window.start, window.ring, self.shifts, self.values, self._scratch)
