"""simulate and demo: Snuffle with no hardware."""

import contextlib
import tempfile
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, get_args

import numpy as np

from snuffle.boards import load_board
from snuffle.choices import Coating, Pattern
from snuffle.data.writer import DatasetWriter, samples_in
from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.progress import track
from snuffle.virtual.odours import SOLVENTS
from snuffle.virtual.physics import RATE_HZ, Chip, Sitting

_FIRST_DAY = datetime(2000, 1, 1, 9)  # the simulated calendar
_RECOVERY_S = 60


def simulate(
    folder: PathLike,
    labels: Sequence[str] = SOLVENTS,
    *,
    rounds: int = 8,
    seconds: float = 90,
    chip: int = 0,
    coating: Coating = "particles",
    pattern: Pattern = "hand",
    day: int = 0,
    strength: float = 1,
    seed: int = 0,
) -> dict[str, Any]:
    """Write simulated recordings, each label once a round.

    `chip` draws the coatings, and `day` ages them. `seed` draws the waving, weather and noise.
    Any label is an odour with its own response, except "clean air".
    """
    for value, choices in ((coating, get_args(Coating)), (pattern, get_args(Pattern))):
        if value not in choices:
            raise SnuffleError(f"cannot simulate {value!r}; use {' or '.join(choices)}")
    board = load_board()
    count, average = samples_in(seconds, board.rate_hz), round(RATE_HZ / board.rate_hz)
    writer = DatasetWriter(folder, board.channels, board.rate_hz, simulated=True)
    plan = writer.plan(labels, rounds, seed)
    for number, (group, label) in enumerate(track(plan, "Simulating"), len(writer)):
        rng = np.random.default_rng([seed, chip, day, number])
        sitting = Sitting(Chip(chip, day, coating), rng, strength, pattern)
        conversions_mv = sitting.advance(count * average, label)
        when = _FIRST_DAY + timedelta(days=day, seconds=number * (seconds + _RECOVERY_S))
        writer.add(conversions_mv.reshape(count, average, -1).mean(axis=1), label, group, when)
    return {"dataset": str(folder), "recordings": len(plan), "simulated": True}


def demo(
    output: PathLike | None = None, *, seed: int = 0, say: Callable[[str], object] = print
) -> dict[str, Any]:
    """Record four simulated solvents on a virtual sniffer, train, flash, and sniff each one.

    The recordings and the model are kept in `output`, if it is given.
    """
    from snuffle.api.flashing import flash
    from snuffle.api.measuring import record, sniff
    from snuffle.api.training import train
    from snuffle.virtual.sniffer import VirtualSniffer

    with contextlib.ExitStack() as stack:
        folder = Path(output or stack.enter_context(tempfile.TemporaryDirectory()))
        sniffer = stack.enter_context(VirtualSniffer(speed=0, seed=seed))
        say(f"A virtual sniffer is on {sniffer.port}. All of its signals are simulated.")
        say(f"1. record  {', '.join(SOLVENTS)}: 4 rounds of 30 s each")
        record(folder / "solvents", SOLVENTS, rounds=4, seconds=30, port=sniffer.port, seed=seed)
        model, scores = train(folder / "solvents", output and folder / "solvents.model", seed=seed)
        say(f"2. train   {scores['accuracy']:.1%} of held-out windows named correctly")
        flashed = flash(model, port=sniffer.port)
        say(f"3. flash   {flashed['model_bytes']:,} bytes, verified on {sniffer.interpreter}")
        say("4. sniff")
        sniffs = []
        for solvent in SOLVENTS:
            [answer] = sniff(port=sniffer.port, odour=solvent)
            sniffs.append({"odour": solvent, **answer})
            name = answer["answer"] or answer["status"]
            say(f"   over {solvent:<13} -> {name:<13} in {answer['seconds']:.1f} s")
    return {
        "accuracy": scores["accuracy"],
        "sniffs": sniffs,
        "named": sum(each["answer"] == each["odour"] for each in sniffs),
        "interpreter": sniffer.interpreter,
        "simulated": True,
    }
