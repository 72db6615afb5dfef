"""What every plot shares: style, colours, legends, and the way into a page."""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

P = ParamSpec("P")
Colour = Any

_WIDTH_IN = 10
_MOST_IN_LEGEND = 20
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollars in it is text
    "svg.fonttype": "none",  # the browser has glyphs for any script
    "svg.hashsalt": "snuffle",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
}


def plot(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Makes a function that draws a figure return it as a data URL."""

    @functools.wraps(draw)
    def to_url(*arguments: P.args, **options: P.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = draw(*arguments, **options)
            figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    return to_url


def panels(
    rows: int, columns: int, height_in: float, width_in: float = _WIDTH_IN, **options: Any
) -> tuple[Figure, np.ndarray]:
    figure = Figure((width_in, height_in), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def colours(count: int) -> list[Colour]:
    if count <= _MOST_IN_LEGEND:
        return [matplotlib.colormaps["tab10" if count <= 10 else "tab20"](n) for n in range(count)]
    return list(matplotlib.colormaps["turbo"](np.linspace(0, 1, count)))


def plain_log_ticks(axis: Axis) -> None:
    """The usual ones are written as mathematics, which is turned off."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def short(name: str) -> str:
    """Fit for an axis. Control characters would break the SVG."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= 24 else name[:23] + "…"


def legend(figure: Figure, names: Sequence[str], **markers: str) -> None:
    """A colour for each name, then a marker for each keyword."""
    if len(names) > _MOST_IN_LEGEND:
        names = []
    keys = [Line2D([], [], color=colour, linewidth=4) for colour in colours(len(names))]
    keys += [Line2D([], [], color="grey", marker=m, linestyle="") for m in markers.values()]
    if keys:
        texts = [f" {short(name)}" for name in (*names, *markers)]  # "_x" alone would be hidden
        figure.legend(keys, texts, loc="outside upper center", ncols=min(len(keys), 6))


def shaded(
    table: np.ndarray,
    shares: np.ndarray,
    down: Sequence[str],
    across: Sequence[str],
    spelling: str,
    width_in: float,
) -> Figure:
    """A table of numbers, with each cell shaded by its share."""
    figure, [[axes]] = panels(1, 1, 0.8 + 0.32 * len(down), width_in)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(table):
        ink = "white" if shares[row, column] > 0.6 else "black"
        text = spelling.format(value)
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink)
    axes.set_xticks(np.arange(len(across)) + 0.5, map(short, across))
    axes.set_yticks(np.arange(len(down)) + 0.5, map(short, down))
    axes.invert_yaxis()
    return figure
