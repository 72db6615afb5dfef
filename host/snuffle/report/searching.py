"""The report that search writes, and the parts of it that train's report has too."""

from pathlib import Path
from typing import Any

from snuffle.learn.amounts import Amounts
from snuffle.learn.regression import Choice, fit_chosen
from snuffle.report import quantities
from snuffle.report.page import Section, write_page
from snuffle.report.text import DELTA_NOTE


def write_search_report(
    path: Path, amounts: Amounts, others: Amounts | None, result: dict[str, Any]
) -> None:
    def pairs(subset: dict[str, Any]) -> quantities.Pairs:
        columns = tuple(map(amounts.names.index, subset["features"]))
        choice = Choice(columns, 0.5 / subset["sigma"] ** 2, subset["lambda"])
        ridge = fit_chosen(amounts.table, amounts.values, amounts.groups, [choice])
        sets = {"trained on": amounts} | ({"unseen": others} if others else {})
        return {name: (each.values, ridge.read(each.table)[0]) for name, each in sets.items()}

    top = [
        (n, f"{s['delta']:.4g}", ", ".join(s["features"])) for n, s in enumerate(result["top"], 1)
    ]
    sections = [
        Section(
            "The best subsets",
            "The best one, fitted to every cycle. Samples that it was trained on flatter it.",
            quantities.parity({"": pairs(result["top"][0])}, amounts.unit),
            [("Rank", "Delta", "Parameters"), *top[:10]],
        ),
        *subset_sections(amounts, result, f"the best {len(top)} subsets"),
        Section(
            "Each channel's parity plot",
            "With its own best subset.",
            quantities.parity({c["channel"]: pairs(c) for c in result["channels"]}, amounts.unit),
        ),
    ]
    lead = f"The best of {result['subsets']:,} subsets has a delta of {result['delta']:.4g}. "
    title = f"Subset search on {amounts.data.folder.resolve().name}"
    write_page(path, title, lead + DELTA_NOTE, result, sections)


def subset_sections(amounts: Amounts, summary: dict[str, Any], among: str) -> list[Section]:
    ranking = [
        (n, each["channel"], f"{each['delta']:.4g}", ", ".join(each["features"]))
        for n, each in enumerate(summary["channels"], 1)
    ]
    return [
        Section(
            "Parameters against the value",
            "The paper's four parameters, a point a cycle.",
            quantities.parameters(amounts),
        ),
        Section(
            "Each channel alone",
            "Delta, the mean squared error on the paper's folds, which ignore groups. Subset 13 "
            "is 1101 in binary: parameters 4, 3 and 1.",
            quantities.subset_errors(summary["channels"]),
            [("Rank", "Channel", "Delta", "Best subset"), *ranking],
        ),
        Section(
            "Usage rates",
            f"How often each parameter occurs in {among}.",
            quantities.usage(summary["usage"], amounts.data.channels),
        ),
    ]
