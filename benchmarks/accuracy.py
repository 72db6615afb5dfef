"""The default recipe's scores, and how it refuses.

    python -m benchmarks.accuracy TRAIN TEST [STRANGERS]

TEST is also scored at half strength. STRANGERS holds odours that TRAIN lacks, and clean air.
"""

import logging
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import snuffle
from snuffle.data.dataset import read_dataset
from snuffle.model.loading import AnyModel
from snuffle.report.text import describe_settings


def score(model: AnyModel, test: Path, title: str) -> None:
    result = snuffle.evaluate(model, test)
    print(
        f"{title:24}windows {result['accuracy']:.3f}, "
        f"named sniffs {result['sniff_accuracy'] or 0:.3f}, "
        f"median {result['sniff_seconds']:.1f} s, refused {result['refused']:.3f}"
    )


def halved(test: Path, folder: Path) -> Path:
    """A copy with half the signal, and white noise to make up for the noise that was halved too."""
    rng, data = (
        np.random.default_rng(0),
        read_dataset(shutil.copytree(test, folder, copy_function=shutil.copyfile)),
    )
    noise = (
        np.min([np.diff(each.samples, 4, axis=0).std(axis=0) for each in data.recordings], axis=0)
        / 70**0.5
    )
    for each in data.recordings:
        samples = each.samples / 2 + 0.75**0.5 * noise * rng.normal(size=each.samples.shape)
        seconds = pd.Index(np.arange(len(samples)) / each.rate_hz, name="time_s")
        pd.DataFrame(samples, seconds, list(each.channels)).to_csv(each.path)
    return folder


def main() -> None:
    logging.disable(logging.WARNING)
    train, test, *strangers = map(Path, sys.argv[1:])
    model, result = snuffle.train(train)
    print(
        f"{train.name}: {describe_settings(result['settings'])}; held out {result['accuracy']:.3f}"
    )
    score(model, test, test.name)
    with tempfile.TemporaryDirectory() as scratch:
        score(model, halved(test, Path(scratch, "half")), "at half strength")
    for folder in strangers:
        for entry in read_dataset(folder).entries:
            answer = snuffle.predict(model, entry.recording.path)
            sniffs = Counter(each["status"] for each in answer["sniffs"])
            print(f"{entry.label:24}{answer['status']:12}sniffs: {dict(sniffs)}")


if __name__ == "__main__":
    main()
