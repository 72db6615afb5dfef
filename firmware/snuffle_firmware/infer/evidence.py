"""The arithmetic of the verdict: sums of log scores, and a running mean's distance from a label."""

from ..viper import const, micropython, ptr32

FLOOR = const(1 << 12)  # added to a score, so that one look can rule nothing out
PER_BIT = const(256)
PER_REACH = const(1 << 12)  # counts of a point's coordinate


@micropython.viper
def tally(x: int, label: int, sums: ptr32, scores: ptr32, keep: int) -> int:
    """Add the log2 of that many labels' scores to their sums, or with no `keep`, start afresh.

    Returns the greatest's lead over the runner-up << 10, plus its label. The first wins a tie.
    """
    first = 0
    second = 0
    leader = 0
    while label:
        label -= 1
        x = scores[label] + FLOOR
        total = sums[label] if keep else 0
        while x >> 13:
            x >>= 1
            total += PER_BIT
        x -= 4096
        x = total + ((x + (x * (4096 - x) * 11 >> 17)) >> 4)  # to a hundredth of a bit
        sums[label] = x
        if x >= first:
            second = first
            first = x
            leader = label
        elif x > second:
            second = x
    x = first - second
    return (x if x < 1 << 19 else 1 << 19) << 10 | leader


@micropython.viper
def approach(at: int, mean: ptr32, point: ptr32, centres: ptr32, label: int, share: int) -> int:
    """Move the mean by share / 1024 towards the point. Returns its squared distance, over 16."""
    offset = label * at
    distance = 0
    while at:
        at -= 1
        mean[at] = mean[at] + ((point[at] - mean[at]) * share + 512 >> 10)
        gap = mean[at] - centres[offset + at]
        gap *= gap >> 31 | 1
        distance += 1 << 22 if gap >> 13 else gap * gap >> 4
    return distance
