"""Wording that the reports and the command line share."""

from collections.abc import Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]


def describe_settings(settings: Row) -> str:
    return ", ".join(
        "-".join(map(str, value)) if name == "layers" else f"{name} {value}"
        for name, value in settings.items()
    ).removeprefix("classifier ")


def describe_score(row: Row) -> str:
    return "does not fit" if row["mean"] is None else f"{row['mean']:.3f} ± {row['spread']:.3f}"


def score_table(rows: Sequence[Row], column: str = "features") -> list[list[str]]:
    """Classifiers down, and the values of `column` across, under a header."""
    cells = {(row["classifier"], row[column]): describe_score(row) for row in rows}
    down, across = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    return [["classifier", *across], *([a, *(cells[a, b] for b in across)] for a in down)]
