"""Packs a Kernel for snuffle_firmware.infer.kernel."""

import numpy as np

from snuffle.export.scale import FeatureScale
from snuffle.export.stack import pack_layer, pack_stack, round_weights
from snuffle.export.table import ZERO, Table, bits_for
from snuffle.model.kernel import Kernel
from snuffle.model.scores import classes_of
from snuffle.model.stack import Layer

MAX_PAIRS = 1 << 11
OCTAVES = 1 / np.log(2)  # in a factor of e; the device raises 2, and not e
_WEIGHT_BITS = 18
_KERNEL_BITS = 11  # of a kernel value's upper half
_FINEST = -23  # a saturated squared length is then far enough for every kernel to vanish


def pack_kernel(table: Table, kernel: Kernel, scale: FeatureScale) -> str:
    """The firmware's expression for the machine."""
    stack, point_exponent = pack_stack(table, kernel.stack.scaled(np.sqrt(OCTAVES)), scale)
    vectors = kernel.vectors * np.sqrt(OCTAVES)
    # Errors in the vectors do not cancel as the weights do, so each gets all of its bits.
    bits = np.frexp(np.abs(vectors).max(axis=1))[1]
    shifts = (bits.max() - bits).clip(0, 8)
    rounded, exponent = round_weights(np.ldexp(vectors.T, shifts))
    raised = np.ldexp(rounded, exponent)
    nearness = Layer(2 * raised, -np.ldexp(np.square(raised).sum(axis=0), -shifts))
    layout, nearness_exponent = pack_layer(table, nearness, point_exponent, _FINEST)
    at = table.add(shifts)
    exponents = point_exponent, nearness_exponent, _pack_weights(table, kernel)
    classes = classes_of(len(kernel.intercepts))
    return f"Kernel({stack}, table, {layout}, {at}, {exponents}, {classes})"


def _pack_weights(table: Table, kernel: Kernel) -> int:
    """Returns the exponent of the margins."""
    weights, intercepts = kernel.weights * OCTAVES, kernel.intercepts * OCTAVES
    exponent = bits_for(weights * 1.0001) - _WEIGHT_BITS
    largest = np.abs(weights).sum(axis=0) + np.abs(intercepts)
    drop = max(0, bits_for(largest) - 28 - (exponent - _KERNEL_BITS))
    of_margins = exponent - _KERNEL_BITS + drop
    used = weights != 0
    used[:, 0] |= ~used.any(axis=1)  # every vector has a word
    vectors, pairs = np.nonzero(used)
    levels = np.rint(np.ldexp(weights[used], -exponent)).astype(np.int64) + (1 << _WEIGHT_BITS)
    more = np.append(vectors[1:] == vectors[:-1], False)
    table.add([drop], np.rint(np.ldexp(intercepts, -of_margins)) + ZERO)
    table.add(levels << 12 | pairs << 1 | more)
    return of_margins
