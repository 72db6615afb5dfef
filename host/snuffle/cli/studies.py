"""Commands that compare methods."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

import snuffle
from snuffle.choices import ClassifierName, FeaturesName
from snuffle.cli import options
from snuffle.cli.options import parse_band, show
from snuffle.report.text import score_table

# typer takes a list of choices only as an enum.
_Classifier = StrEnum("_Classifier", list(get_args(ClassifierName)))  # type: ignore[misc]
_Features = StrEnum("_Features", list(get_args(FeaturesName)))  # type: ignore[misc]
Classifiers = Annotated[
    list[_Classifier] | None, Option("--classifier", help="Only this one; may be repeated.")
]


def compare(
    dataset: options.DatasetFolder,
    test: Annotated[
        Path | None, Option(metavar="DATASET", help="Score on this, and not on held-out groups.")
    ] = None,
    classifiers: Classifiers = None,
    features: Annotated[
        list[_Features] | None, Option(help="Only this feature set; may be repeated.")
    ] = None,
    window: options.Window = None,
    hop: options.Hop = None,
    band: options.Band = None,
    board: options.BoardOrNone = "pico",
    report: Annotated[
        Path | None,
        Option("--report", "-o", help="The report's path.  [default: DATASET-comparison.html]"),
    ] = None,
    no_report: options.NoReport = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Score every classifier on every feature set, as the paper does."""
    result = snuffle.compare(
        dataset,
        test,
        classifiers=_plain(classifiers),
        features=_plain(features),
        window=window,
        hop=hop,
        band=parse_band(band),
        board=board,
        report=not no_report and (report or True),
        seed=seed,
    )
    where = f"the groups of {test}" if test else "held-out folds"
    show(
        result,
        as_json,
        f"Accuracy by window, mean ± spread over {where}; chance is {result['chance']:.3f}",
        _aligned(score_table(result["table"])),
        options.describe_confounds(result),
        result["report"] and f"Report:     {result['report']}",
    )


def reproduce(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, for data and reports.")],
    classifiers: Classifiers = None,
    rounds: Annotated[int, Option(min=2, max=1000, help="Recordings of each odour.")] = 8,
    seconds: options.Seconds = 90,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Repeat the identification paper's experiments on simulated chips."""
    result = snuffle.reproduce(
        folder, classifiers=_plain(classifiers), rounds=rounds, seconds=seconds, seed=seed
    )
    rows: list[dict[str, Any]] = [
        row | {"dataset": name}
        for name, each in result["free_hand"].items()
        for row in each["table"]
    ]
    show(
        result,
        as_json,
        "Free-hand measurements, rounds held out",
        _aligned(score_table(rows, "dataset")),
        "\nTrained on an m-sequence, tested on a rectangular wave",
        _aligned(score_table(result["patterns"]["table"])),
        f"\nThe reports are in {folder}",
    )


def _plain(choices: Sequence[StrEnum] | None) -> list[str]:
    return [str(choice) for choice in choices or ()]


def _aligned(table: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in table)
