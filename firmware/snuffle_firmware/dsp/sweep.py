"""Inverts a covariance matrix in Q28, where no value ever passes 1.5 in size."""

from ..viper import const, micropython, ptr32

_ZERO = const(1 << 29)
_ROOT_HALF = const(189_812_531)  # in Q28


@micropython.viper
def sweep(
    x: int,
    at: int,
    work: ptr32,
    column: ptr32,
    matrix: ptr32,
    sums: ptr32,
    size: int,
    octaves: int,
    earlier: int,
):
    """Add -s (matrix + s I) ** -1 to the sums, in Q24, for s = 2 ** -octaves.

    That is what Cholesky's method leaves of [[matrix + s I, sqrt(s) I], [sqrt(s) I, 0]]. Each
    eliminated row makes room for the next of the lower half, so it all happens in place.
    """
    entries = size * (size + 1) >> 1
    for at in range(entries):
        work[at] = matrix[at]
    root = (_ROOT_HALF if octaves & 1 else 1 << 28) >> (octaves >> 1)
    for k in range(size):
        start = k * (k + 1) >> 1
        pivot = work[start + k] - _ZERO + (1 << 28 >> octaves)
        work[start + k] = root + _ZERO
        up = 0
        while not pivot >> 26 and up < 13:
            pivot <<= 2
            up += 1
        # 1 / sqrt(pivot), a bit at a time. x is 1 - pivot * factor ** 2, and at is pivot * factor.
        x = 1 << 28
        at = 0
        factor = 0
        for bit in range(23):
            step = (at << 1 >> bit) + (pivot >> bit >> bit)
            if not (x - step) >> 31:
                x -= step
                at += pivot >> bit
                factor |= 1 << 28 >> bit
        high = factor >> 14
        low = factor & 16383
        # There is no widening multiply, so values are kept as halves of 14 bits.
        for i in range(size):
            at = start + i if i < k else (i * (i + 1) >> 1) + k
            x = (work[at] - _ZERO) << up
            work[at] = _ZERO
            x = (x >> 14) * high + ((x >> 14) * low + (x & 16383) * high >> 14)
            column[i] = x + _ZERO
        at = 0
        for i in range(size):
            x = column[i] - _ZERO
            high = x >> 14
            low = x & 16383
            start = at
            end = at + i + 1
            while at - end:
                x = column[at - start] - _ZERO
                x = (x >> 14) * high + ((x >> 14) * low + (x & 16383) * high >> 14)
                work[at] = work[at] - x
                at += 1
    for at in range(entries):
        sums[at] = ((work[at] - _ZERO) >> 4) + (sums[at] if earlier else _ZERO)
