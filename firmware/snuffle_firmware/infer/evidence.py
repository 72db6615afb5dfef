"""The arithmetic of the verdict: sums of log scores, and a running mean's distance from a label."""

from ..viper import const, micropython, ptr32

FLOOR = const(1 << 12)  # added to a score, so that one look can rule nothing out
PER_BIT = const(256)
PER_REACH = const(1 << 12)  # counts of a point's coordinate


@micropython.viper
def take_logs(x: int, scores: ptr32, logs: ptr32, classes: int):
    """log2, to a hundredth of a bit."""
    for label in range(classes):
        x = scores[label] + FLOOR
        whole = 0
        while x >> 13:
            x >>= 1
            whole += PER_BIT
        x -= 4096
        logs[label] = whole + ((x + (x * (4096 - x) * 11 >> 17)) >> 4)


@micropython.viper
def add(at: int, sums: ptr32, logs: ptr32, keep: int):
    while at:
        at -= 1
        sums[at] = sums[at] * keep + logs[at]


@micropython.viper
def rank(at: int, values: ptr32) -> int:
    """The lead of the greatest over the runner-up << 10, plus its index. The first wins a tie."""
    first = 0
    second = 0
    leader = 0
    while at:
        at -= 1
        if values[at] >= first:
            second = first
            first = values[at]
            leader = at
        elif values[at] > second:
            second = values[at]
    lead = first - second
    return (lead if lead < 1 << 19 else 1 << 19) << 10 | leader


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
