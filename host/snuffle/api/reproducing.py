"""reproduce: the experiments of Imamura et al. (2019), on simulated chips."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from snuffle.api.comparing import compare
from snuffle.api.simulation import simulate
from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.virtual.odours import SOLVENTS, SPICES

_DATASETS: dict[str, dict[str, Any]] = {
    "polymers-solvents": {"labels": SOLVENTS, "coating": "polymers"},
    "particles-solvents": {"labels": SOLVENTS},
    "particles-spices": {"labels": tuple(SPICES)},
    "m-sequence": {"labels": SOLVENTS, "pattern": "m-sequence"},
    "rectangular": {"labels": SOLVENTS, "pattern": "rectangular"},
}


def reproduce(
    folder: PathLike,
    *,
    classifiers: Sequence[str] | None = None,
    rounds: int = 8,
    seconds: float = 90,
    seed: int = 0,
) -> dict[str, Any]:
    """Write the simulated datasets and a report for each experiment into a new folder."""
    folder = Path(folder)
    if any((folder / name).exists() for name in _DATASETS):
        raise SnuffleError(f"{folder} already holds these experiments; name a new folder")
    for number, (name, options) in enumerate(_DATASETS.items()):
        simulate(folder / name, rounds=rounds, seconds=seconds, seed=seed + number, **options)
    *free_hand, train, test = _DATASETS
    experiments = {
        name: compare(
            folder / name,
            classifiers=classifiers,
            features=["tfr"],
            report=folder / f"{name}.html",
            seed=seed,
        )
        for name in free_hand
    }
    patterns = compare(
        folder / train,
        folder / test,
        classifiers=["logistic"],
        report=folder / "patterns.html",
        seed=seed,
    )
    return {"free_hand": experiments, "patterns": patterns, "simulated": True}
