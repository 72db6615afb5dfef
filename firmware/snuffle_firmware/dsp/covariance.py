"""The covariance features that snuffle.features.covariance defines.

Signed values are stored plus 2 ** 29. Logarithms are in Q14, and a matrix is its lower triangle.
"""

import math
from array import array

from ..infer.decay import CURVE, decay
from ..viper import const, micropython, ptr8, ptr32, words
from .sweep import sweep
from .window import Window

SHIFTS = (13, 10, 7, 4, 1)  # octaves below the trace
LIFT = const(4)  # no channel counts for less than this many octaves below the strongest
FAINTEST = const(40)
_ZERO = const(1 << 29)
_MIDDLE = const(1 << 19)
_MOST = const(63 << 13)


@micropython.viper
def differences(x: int, at: int, ring: ptr32, rows: ptr32, shifts: ptr8, layout: ptr32):
    """A row for each channel and lag, shifted left by shifts[channel] - 16 to fill 15 bits.

    The layout is: channels, window, terms a row, bits dropped from a product, lags, each lag.
    """
    terms = layout[2]
    first = at + layout[1] - terms
    out = 0
    for channel in range(layout[0]):
        began = out
        seen = 1
        for n in range(layout[4]):
            lag = layout[5 + n]
            at = first
            end = first + terms
            while at - end:
                x = ring[at] - ring[at - lag]
                seen |= x ^ x >> 31
                rows[out] = x + _ZERO
                out += 1
                at += 1
        x = 0
        while seen >> x:
            x += 1
        shifts[channel] = 31 - x
        left = 15 - x if x < 15 else 0
        right = left + x - 15
        zero = _ZERO - (1 << right >> 1)
        at = began
        while at - out:
            rows[at] = ((rows[at] - zero) << left >> right) + _ZERO
            at += 1
        first += 2 * layout[1]


@micropython.viper
def multiply_rows(
    total: int, at: int, rows: ptr32, matrix: ptr32, size: int, terms: int, drop: int
):
    out = 0
    for i in range(size):
        end = (i + 1) * terms
        for j in range(i + 1):
            apart = (i - j) * terms
            at = end - terms
            total = _ZERO
            while at - end:
                total += (rows[at] - _ZERO) * (rows[at - apart] - _ZERO) >> drop
                at += 1
            matrix[out] = total
            out += 1


@micropython.viper
def log_powers(x: int, matrix: ptr32, logs: ptr32, channels: int, lags: int):
    """Of each channel's part of the diagonal; 0 for none. A bit comes from each squaring."""
    row = 0
    for channel in range(channels):
        x = 0
        for _ in range(lags):
            x += matrix[row * (row + 3) >> 1] - _ZERO
            row += 1
        log = 0
        if x:
            log = 30
            while not x >> 30:
                x <<= 1
                log -= 1
            x >>= 16
            for _ in range(14):
                x = x * x + 8192 >> 14
                log += log + (x >> 15)
                x >>= x >> 15
        logs[channel] = log


@micropython.viper
def lift(
    top: int, logs: ptr32, shifts: ptr8, trims: ptr32, powers: ptr32, lifted: ptr32, n: int
) -> int:
    """Each channel's power on a common scale, as it is and lifted. Returns the greatest."""
    for channel in range(n):
        power = logs[channel] + 2 * (trims[channel] + ((32 - shifts[channel]) << 14))
        powers[channel] = power if logs[channel] else 0
        if powers[channel] > top:
            top = powers[channel]
    for channel in range(n):
        below = top - powers[channel]
        lifted[channel] = (LIFT << 14) - below if below < LIFT << 14 else 0
    return top


@micropython.viper
def share(at: int, weights: ptr32, total: ptr32):
    """Add up weights that are at most 2 ** 28, as the only diagonal entry of `total`."""
    result = _ZERO
    while at:
        at -= 1
        result += weights[at] >> 4
    total[0] = result


@micropython.viper
def find_gains(at: int, gains: ptr32, lifted: ptr32, logs: ptr32, total: int):
    """The logarithm of the factor that brings a channel to its share of a trace of 2 ** 28."""
    while at:
        at -= 1
        gains[at] = (lifted[at] - total - logs[at] + (76 << 14)) >> 1 if logs[at] else 0


@micropython.viper
def normalise(x: int, matrix: ptr32, gains: ptr32, size: int, lags: int):
    """Times the gains of its row and column, which are in Q25."""
    at = 0
    upper = 0
    for i in range(size):
        upper += 1 if (upper + 1) * lags == i else 0
        lower = 0
        for j in range(i + 1):
            lower += 1 if (lower + 1) * lags == j else 0
            x = matrix[at] - _ZERO
            gain = gains[upper] >> 12
            x = (x >> 13) * gain + ((x & 8191) * gain >> 13)
            gain = gains[lower] >> 12
            matrix[at] = (x >> 13) * gain + ((x & 8191) * gain >> 13) + _ZERO
            at += 1


@micropython.viper
def finish(x: int, features: ptr32, powers: ptr32, size: int, channels: int, top: int, level: int):
    """From the sums of the sweeps, in Q24, and the powers, to features in Q13."""
    at = 0
    for i in range(size + channels):
        for j in range(i + 1 if i < size else 1):
            if i < size:
                x = 3 * (features[at] - _ZERO) >> 10
            else:
                x = powers[i - size] - top
                x = x if x + (FAINTEST << 14) > 0 else 0 - (FAINTEST << 14)
            x = (x + level if i == j or i >= size else x) + 1 >> 1
            x = _MOST if x > _MOST else x
            features[at] = x + _MIDDLE if x + _MOST > 0 else _MIDDLE - _MOST
            at += 1


@micropython.viper
def slopes(at: int, rows: ptr32, gains: ptr32, features: ptr32, layout: ptr32, out: int):
    """The sum of each channel's last row, on the matrix's scale."""
    for channel in range(layout[0]):
        end = (channel + 1) * layout[4] * layout[2]
        total = 0
        for at in range(end - layout[2], end):
            total += rows[at] - _ZERO
        total >>= layout[3] >> 1
        gain = gains[channel] >> 12
        features[out + channel] = ((total >> 8) * gain + ((total & 255) * gain >> 8) >> 6) + _MIDDLE


class Covariance:
    def __init__(self, window: Window, lags: tuple, strength: bool) -> None:
        channels, terms = window.channels, window.length - lags[-1]
        size, drop = channels * len(lags), 2  # an even drop that keeps a row's squares in 28 bits
        while terms >> drop - 2:
            drop += 2
        entries = size * (size + 1) // 2
        self.values = words(entries + channels * (1 + strength))
        layout = array("I", (channels, window.length, terms, drop, len(lags)) + lags)
        # From the scale of `lift` to the mean square, in the model's units
        self._origin = round((drop - math.log(terms) / math.log(2) - 256 - 32) * 16384)
        self._sizes = channels, len(lags), size, terms, drop, entries, strength
        self._rows = window, window.ring, words(size * terms), bytearray(channels), layout
        self._matrices = words(entries), words(entries), words(2 * size), self.values
        self._powers = tuple([words(channels) for _ in range(5)])

    @micropython.native
    def run(self) -> None:
        channels, lags, size, terms, drop, entries, strength = self._sizes
        window, ring, rows, shifts, layout = self._rows
        matrix, work, column, features = self._matrices
        logs, powers, lifted, gains, total = self._powers
        differences(0, window.start, ring, rows, shifts, layout)
        multiply_rows(0, 0, rows, matrix, size, terms, drop)
        log_powers(0, matrix, logs, channels, lags)
        top = lift(0, logs, shifts, window.trims, powers, lifted, channels)
        copy(channels, lifted, gains)
        decay(0, gains, channels, LIFT << 14, 6, CURVE)
        share(channels, gains, total)
        log_powers(0, total, total, 1, 1)
        find_gains(channels, gains, lifted, logs, total[0])
        decay(0, gains, channels, 17 << 14, 6, CURVE)
        normalise(0, matrix, gains, size, lags)
        for n in range(5):
            sweep(0, 0, work, column, matrix, features, size, SHIFTS[n], n)
        top += total[0] - (24 << 14)
        finish(0, features, powers, size, channels, top, top + self._origin if strength else 0)
        if strength:
            slopes(0, rows, gains, features, layout, entries + channels)


@micropython.viper
def copy(at: int, source: ptr32, target: ptr32):
    while at:
        at -= 1
        target[at] = source[at]
