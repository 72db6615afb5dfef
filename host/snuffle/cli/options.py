"""Options and printing that several commands share."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from snuffle import choices

MAX_SEED = 2**32 - 1

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that train wrote.")]
DatasetFolder = Annotated[Path, Argument(metavar="DATASET", help="A folder of recordings.")]

Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Port = Annotated[
    str | None,
    Option(help="A serial port, a pyserial URL, or virtual. Found by USB id if left out."),
]
Board = Annotated[str, Option(help="The board that the model must fit: pico or a board file.")]
BoardOrNone = Annotated[
    str, Option(help="The board that the model must fit: pico, a board file, or none.")
]
Seed = Annotated[int, Option(min=0, max=MAX_SEED, help="Seeds everything that is random.")]
Chip = Annotated[int, Option(min=0, help="Which simulated chip; each has its own coatings.")]
Labels = Annotated[str, Option(help="The odours, with commas between them.")]
Rounds = Annotated[int, Option(min=1, max=1000, help="Recordings of each odour.")]
Seconds = Annotated[float, Option(help="The length of each recording.")]

Recipe = Annotated[
    Literal["default", "paper"] | None,
    Option(help="paper is the published method, with its grid search."),
]
Features = Annotated[
    choices.FeaturesName | None,
    Option(help="tfr: transfer function ratios. fft, ar: the paper's baselines, for the host."),
]
Backend = Annotated[
    choices.Backend, Option(help="viper: fixed point, and fast. m2cgen: readable, in floats.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write no report.")]
Window = Annotated[int | None, Option(help="Samples in a window.  [default: 60]")]
Hop = Annotated[int | None, Option(help="Samples between windows.  [default: the window]")]
Band = Annotated[
    str | None, Option(metavar="LOW:HIGH", help="FFT bins, inclusive.  [default: 1:10]")
]


def parse_band(band: str | None) -> tuple[int, int] | None:
    if band is None:
        return None
    if not (match := re.fullmatch(r"(\d+):(\d+)", band)):
        raise typer.BadParameter("write it as LOW:HIGH, such as 1:10", param_hint="--band")
    return int(match[1]), int(match[2])


def describe_confounds(result: dict[str, Any]) -> str:
    if not result["confounded"]:
        return ""
    return (
        f"Confounded: the labels can be told from {', and from '.join(result['confounds'])}.\n"
        "            The score may not come from smell. Record all odours in shuffled rounds."
    )


def show(result: dict[str, Any], as_json: bool, *lines: str) -> None:
    """Print a result as one line of JSON, or as the given lines. Simulated figures say so."""
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        first, *rest = filter(None, lines)
        print(first + " (simulated)" * bool(result.get("simulated")), *rest, sep="\n", flush=True)
