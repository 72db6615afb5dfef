"""What a subset search says of the channels and their parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from snuffle.learn.amounts import Amounts
from snuffle.learn.exhaustive import KEPT
from snuffle.learn.subsets import PAPER_FOLDS, Scored, SubsetScorer, columns_of
from snuffle.learn.validation import evenly

_PARAMETERS = 4


def paper_scorer(amounts: Amounts, seed: int, most_rows: int) -> SubsetScorer:
    """On the paper's folds, which split cycles at random, whatever their groups."""
    rows = evenly(len(amounts.values), most_rows)
    folds = np.random.default_rng(seed).permutation(len(rows)) % PAPER_FOLDS
    return SubsetScorer(amounts.table[rows], amounts.values[rows], folds)


def describe_subset(scored: Scored, names: Sequence[str]) -> dict[str, Any]:
    return {
        "features": [names[column] for column in columns_of(scored.mask)],
        "delta": scored.delta,
        "sigma": scored.sigma,
        "lambda": scored.penalty,
    }


def summarise(amounts: Amounts, scorer: SubsetScorer, best: Sequence[Scored]) -> dict[str, Any]:
    """The best subsets, each feature's share of them, and each channel alone, best first."""
    names, best, channels = amounts.names, best[:KEPT], []
    for number, name in enumerate(amounts.data.channels):
        alone = scorer.score(n << _PARAMETERS * number for n in range(1, 1 << _PARAMETERS))
        deltas = [each.delta for each in alone]
        channels.append({"channel": name, **describe_subset(min(alone), names), "deltas": deltas})
    return {
        "top": [describe_subset(each, names) for each in best],
        "usage": {
            name: sum(each.mask >> column & 1 for each in best) / len(best)
            for column, name in enumerate(names)
        },
        "channels": sorted(channels, key=lambda channel: channel["delta"]),
    }
