"""A classifier, with what its training set says of the rig, as a Model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from snuffle.features.gate import Gate
from snuffle.features.recipe import Recipe
from snuffle.features.windows import blend
from snuffle.learn.examples import Examples
from snuffle.model.model import Channel, Classifier, Header, Model

_CHECK_WINDOWS = 24


def assemble(
    examples: Examples,
    recipe: Recipe,
    classifier: Classifier,
    labels: Sequence[str],
    scores: dict[str, Any],
) -> Model:
    settings, windows = examples.data.settings, examples.windows
    recordings = [entry.recording for entry in windows.entries]
    largest = np.max([np.nanmax(np.abs(each.samples), axis=0) for each in recordings], axis=0)
    header = Header(
        recipe=recipe,
        rate_hz=float(np.median([each.rate_hz for each in recordings])),
        channels=tuple(
            Channel.fit(name, settings.channel_unit, size)
            for name, size in zip(recordings[0].channels, largest, strict=True)
        ),
        labels=tuple(labels),
        gate=Gate.fit(windows.samples, examples.targets),
        source=settings,
        recordings=tuple(each.digest for each in recordings),
        scores=scores,
    )
    checks = blend(windows.samples, _CHECK_WINDOWS)
    return Model(header, classifier, checks, classifier.scores(recipe.extract(checks)))
