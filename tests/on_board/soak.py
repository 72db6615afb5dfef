"""Runs on MicroPython, in a flashed folder. Prints how many different results one window gives."""

import gc
import sys
from array import array

with open("active.txt") as file:
    sys.path[0:0] = file.read().split()


def main():
    import snuffle_model

    nose, results = snuffle_model.build(), set()
    for attempt in range(10):
        nose.start_replay(0)
        for n in range(60):
            nose.feed(array("i", [n * n * k % 7919 + 900 * n for k in (3, 5, 7, 11)]), 0)
        results.add(tuple(nose.scores))
        gc.collect()
        litter = [bytearray(b"\xff" * 16 * attempt) for _ in range(20)]
        del litter
    print(len(results))


main()
