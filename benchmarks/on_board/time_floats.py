"""The same for the paper's method as a script would have it: a float FFT, and m2cgen's code."""

import cmath
import json
import math
import sys
import time


def fft(values, turns):
    count = len(values)
    if count == 1:
        return values
    radix = next(radix for radix in (2, 3, 5) if count % radix == 0)
    parts = [fft([values[n] for n in range(j, count, radix)], turns) for j in range(radix)]
    step, size = len(turns) // count, count // radix
    return [
        sum([parts[j][k % size] * turns[j * k % count * step] for j in range(radix)])
        for k in range(count)
    ]


def main(folder, samples):
    sys.path.insert(0, folder)
    from snuffle_score import score

    count = len(samples)
    turns = [cmath.exp(-2j * math.pi * n / count) for n in range(count)]
    hann = [0.5 - 0.5 * turn.real for turn in turns]
    began_us, bins = time.ticks_us(), []
    for channel in zip(*samples):
        mean = sum(channel) / count
        bins.append(fft([(x - mean) * w for x, w in zip(channel, hann)], turns)[1:11])
    ratios = [
        a / b
        for m, upper in enumerate(bins)
        for lower in bins[m + 1 :]
        for a, b in zip(upper, lower)
    ]
    features = [abs(each) for each in ratios] + [cmath.phase(each) for each in ratios]
    between_us = time.ticks_us()
    score(features)
    ended_us = time.ticks_us()
    times_us = [time.ticks_diff(ended_us, each) for each in (began_us, between_us)]
    print(json.dumps({"total_us": times_us[0], "score_us": times_us[1]}))


main(FOLDER, SAMPLES)  # noqa: F821
