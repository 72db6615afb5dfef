"""Transfer function ratios (Imamura et al. 2019, equation 5).

In polar form with a logarithmic magnitude, each ratio is two subtractions.
"""

import math

import micropython
from micropython import const

from ..pointers import ptr8, ptr32, words
from .spectrum import Spectrum

_ZERO = const(1 << 29)  # of a spectrum value
_TURN = const(1 << 20)
_MIDDLE = const(1 << 19)  # of a feature: a magnitude of 1, or a phase of 0
_STEPS = const(128)


def _build_table() -> ptr32:
    """Four curves over 0 <= x <= 1, each as a value and the size of the step to the next."""
    curves = (
        lambda x: math.log(1 + x) / math.log(2) * (1 << 16),
        lambda x: (1 << 16) / (1 + x),
        lambda x: math.log(1 + x * x) / math.log(4) * (1 << 16),
        lambda x: math.atan(x) / (2 * math.pi) * _TURN,
    )
    table = words(8 * (_STEPS + 1))
    for column, curve in enumerate(curves):
        for step in range(_STEPS + 1):
            value, following = round(curve(step / _STEPS)), round(curve((step + 1) / _STEPS))
            table[8 * step + 2 * column] = value
            table[8 * step + 2 * column + 1] = abs(following - value)
    return table


@micropython.viper
def to_polar(table: ptr32, values: ptr32, bins: int, channels: int, shifts: ptr8, exponents: ptr8):
    """In place: (real, imaginary) to (log2 magnitude in Q14, angle in 2 ** -20 turns).

    An empty bin gets the level 0; all other levels are positive.
    """
    at = 0
    for channel in range(channels):
        octave = 64 + exponents[channel] - shifts[channel]
        end = at + bins + bins
        while at != end:
            real = values[at] - _ZERO
            imaginary = values[at + 1] - _ZERO
            large = (real ^ real >> 31) - (real >> 31)
            small = (imaginary ^ imaginary >> 31) - (imaginary >> 31)
            steep = (large - small) >> 31
            if steep:
                large, small = small, large
            level = 0
            angle = 0
            if large:
                # Bring large to 1 + x, in Q28.
                shift = 0
                if not large >> 13:
                    shift = 16
                if not large << shift >> 21:
                    shift += 8
                if not large << shift >> 25:
                    shift += 4
                if not large << shift >> 27:
                    shift += 2
                if not large << shift >> 28:
                    shift += 1
                large <<= shift
                row = (large >> 21 & 127) << 3
                part = large >> 13 & 255
                level = table[row] + (table[row + 1] * part >> 8)
                inverse = table[row + 2] - (table[row + 3] * part >> 8)
                # The tangent, in Q30, gives the rest of the magnitude and the angle.
                tangent = (small << shift >> 14) * inverse
                row = tangent >> 23 << 3
                part = tangent >> 15 & 255
                level += table[row + 4] + (table[row + 5] * part >> 8)
                level = (level >> 2) + ((octave - shift) << 14)
                angle = table[row + 6] + (table[row + 7] * part >> 8)
                if steep:
                    angle = _TURN // 4 - angle
                if real >> 31:
                    angle = _TURN // 2 - angle
                if imaginary >> 31:
                    angle = _TURN - angle
            values[at] = level
            values[at + 1] = angle
            at += 2


@micropython.viper
def divide_pairs(polar: ptr32, features: ptr32, bins: int, channels: int, phases_at: int):
    """All magnitudes (log2 in Q14), then all phases (2 ** -20 turns), each plus 2 ** 19."""
    span = bins + bins
    at = 0
    for m in range(channels):
        for n in range(m + 1, channels):
            upper = m * span
            lower = n * span
            end = at + bins
            while at != end:
                if polar[upper] and polar[lower]:
                    magnitude = polar[upper] - polar[lower] + _MIDDLE
                    features[at] = 1 if magnitude >> 31 else magnitude
                    turn = polar[upper + 1] - polar[lower + 1] + (_MIDDLE - 1)
                    features[at + phases_at] = (turn & (_TURN - 1)) + 1  # half a turn is positive
                else:  # a ratio with an empty bin is zero
                    features[at] = 0
                    features[at + phases_at] = _MIDDLE
                upper += 2
                lower += 2
                at += 1


class Ratios:
    name = "ratios"

    def __init__(self, spectrum: Spectrum) -> None:
        self._spectrum = spectrum
        self._table = _build_table()
        channels = spectrum.window.channels
        self._phases_at = channels * (channels - 1) // 2 * spectrum.bins
        self.values = words(2 * self._phases_at)

    def run(self) -> None:
        spectrum = self._spectrum
        window, values, bins = spectrum.window, spectrum.values, spectrum.bins
        to_polar(self._table, values, bins, window.channels, spectrum.shifts, window.exponents)
        divide_pairs(values, self.values, bins, window.channels, self._phases_at)
