"""Packs a Stack for snuffle_firmware.infer.stack. No input can overflow 32 bits."""

from dataclasses import replace

import numpy as np

from snuffle.export.scale import MIDDLE, PER_OCTAVE, FeatureScale
from snuffle.export.table import ZERO, Table, bits_for
from snuffle.model.stack import Layer, Stack

Layout = tuple[int, int, int]  # the firmware's Layer takes these: at, least, relu

_BITS = 14  # of a weight or an input, besides its sign
_SUM_BITS = 28  # for the products, and as many again for the bias


def pack_stack(table: Table, stack: Stack, scale: FeatureScale) -> tuple[str, int]:
    """The firmware's expression for the stack, and the exponent of its outputs."""
    at = table.words
    first = _pack_inputs(table, stack, scale)
    exponent, layouts = -_BITS, []
    for layer in (first, *stack.layers[1:]):
        layout, exponent = pack_layer(table, layer, exponent)
        layouts.append(layout)
    return f"Stack(features, table, {at}, {scale.logs}, {tuple(layouts)})", exponent


def buffer_words(stack: Stack) -> int:
    return len(stack.centre) + sum(len(layer.bias) + 8 for layer in stack.layers)


def _pack_inputs(table: Table, stack: Stack, scale: FeatureScale) -> Layer:
    """Bring each feature near 2 ** 14 counts a spread. The first layer undoes the rounding."""
    logs = np.arange(len(stack.centre)) < scale.logs
    # A magnitude saturates at 2 ** 14 spreads, and never below 16 times its centre.
    ceilings = np.maximum(stack.spread * 2**_BITS, 16 * stack.centre)
    limits = np.rint(np.log2(ceilings) * PER_OCTAVE + MIDDLE).clip(0, 1 << 21)
    units = np.where(logs, np.exp2((limits - MIDDLE) / PER_OCTAVE - 28), scale.units / 256)
    origins = np.where(logs, 0, -MIDDLE * scale.units)
    centres = np.rint((stack.centre - origins) / units / 8).clip(0, 1 << 25).astype(np.int64)
    shifts = np.rint(np.log2(stack.spread / units) - _BITS).clip(0, 28).astype(np.int64)
    table.add(centres << 5 | shifts, (1 << 21) - limits[logs])

    layer = stack.layers[0]
    gains = np.ldexp(units / stack.spread, shifts + _BITS)
    offsets = (8 * centres * units + origins - stack.centre) / stack.spread
    bias = layer.bias + offsets @ layer.weights
    return replace(layer, weights=layer.weights * gains[:, None], bias=bias)


def round_weights(weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Whole numbers below 2 ** 14 in size, and their exponent."""
    exponent = bits_for(weights * 1.0001) - _BITS
    return np.rint(np.ldexp(weights, -exponent)).astype(np.int64), exponent


def pack_layer(table: Table, layer: Layer, exponent: int, finest: int = -200) -> tuple[Layout, int]:
    """From the exponent of its inputs, a layer's layout and the exponent of its outputs."""
    weights, weight_exponent = round_weights(layer.weights)
    drop = max(0, bits_for(np.abs(weights).sum(axis=0)) + _BITS - _SUM_BITS)
    of_products = exponent + weight_exponent + drop
    of_sums = max(of_products, bits_for(layer.bias) + 1 - _SUM_BITS, finest)
    inputs, rows = weights.shape
    padded = np.pad(weights, ((0, -inputs % 8), (0, 0))) + (1 << _BITS)
    blocks = padded.reshape(-1, 8, rows).transpose(0, 2, 1)[:, ::-1]
    at = table.add(
        [len(blocks), rows, drop],
        np.rint(np.ldexp(layer.bias, -of_sums)) + ZERO,
        blocks[..., 1::2] << 16 | blocks[..., ::2],
    )
    return (at, of_sums - of_products, int(layer.relu)), of_sums
