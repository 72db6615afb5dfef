"""record and sniff: live measurements."""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from snuffle.api.ports import connect, is_virtual, virtual_model_path
from snuffle.data.writer import DatasetWriter, samples_in
from snuffle.device.link import Link
from snuffle.device.ports import VIRTUAL
from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.model.model import load_model
from snuffle.progress import track
from snuffle.virtual import hand
from snuffle_firmware.protocol import CLIPPED, LOST, MIN_COUNT

log = logging.getLogger(__name__)


def record(
    dataset: PathLike,
    labels: Sequence[str],
    *,
    rounds: int = 8,
    seconds: float = 90,
    port: str | None = None,
    prompt: Callable[[str], object] = input,
    seed: int | None = None,
) -> dict[str, Any]:
    """Record each label once a round, in shuffled order, and add it all to a dataset.

    `prompt` is called before each recording, and returns when the user is ready. A virtual
    sniffer is held over each label instead.
    """
    takes = []
    with connect(port) as link:
        count = samples_in(seconds, link.info["rate_hz"])
        virtual = hand.folder_of(link.info["id"])
        writer = DatasetWriter(dataset, link.info["channels"], link.info["rate_hz"], bool(virtual))
        plan = writer.plan(labels, rounds, seed)
        for number, (group, label) in enumerate(plan, 1):
            step = f"{number}/{len(plan)}"
            if virtual:
                hand.hold_over(virtual, label)
            else:
                prompt(
                    f"[{step}] Let the sensor recover, then press Enter and wave it over {label}"
                )
            takes.append(_take(link, writer, count, label, group, f"{step} {label}"))
    return {"dataset": str(dataset), "recordings": takes, "simulated": bool(virtual)}


def _take(
    link: Link, writer: DatasetWriter, count: int, label: str, group: str, title: str
) -> dict[str, Any]:
    counts = np.zeros((count, len(link.info["channels"])))
    flags = np.full(count, LOST)
    began, received = datetime.now().astimezone(), 0
    try:
        for sequence, flagged, sample in track(link.stream(count), title, total=count):
            counts[sequence], flags[sequence], received = sample, flagged, sequence + 1
        received = count
    finally:  # a pulled cable or Ctrl-C keeps what has arrived
        counts[flags != 0] = np.nan
        if received > 1:
            samples_mv = counts[:received] * link.info["full_scale_mv"] / -MIN_COUNT
            measured_hz = link.info["measured_hz"] if received == count else None
            notes = {"measured_hz": f"{measured_hz:.3f}" if measured_hz else ""}
            path = writer.add(samples_mv, label, group, began, **notes)
    lost, clipped = (int(np.count_nonzero(flags & flag)) for flag in (LOST, CLIPPED))
    if lost:
        log.warning("%s: %d samples were lost, and are left empty; check the wiring", path, lost)
    if clipped:
        log.warning("%s: %d samples clipped, and are left empty; lower the gain", path, clipped)
    return {"file": path.name, "label": label, "group": group, "lost": lost, "clipped": clipped}


def sniff(
    *,
    port: str | None = None,
    count: int | None = 1,
    odour: str | None = None,
    on_look: Callable[[dict[str, Any]], object] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield `count` live answers from the device's model; None goes on until you stop iterating.

    `on_look` gets the running answer, about twice a second. `odour` holds a virtual sniffer over
    that odour; with `port="virtual"` it defaults to the model's first label.
    """
    if count is not None and count < 1:
        raise SnuffleError("count must be at least 1")
    stored = port == VIRTUAL and virtual_model_path().exists()
    model = load_model(virtual_model_path()) if stored else None
    with connect(port, model, speed=0 if count else 1) as link:
        if model and not odour:
            odour = model.labels[0]
            log.warning("the virtual sniffer is over %s; choose another with --odour", odour)
        if odour:
            if not (virtual := hand.folder_of(link.info["id"])):
                raise SnuffleError("--odour is for the virtual sniffer; wave a real one by hand")
            hand.hold_over(virtual, odour)
        for name, fields in link.sniff(count):
            report = {
                "status": fields["status" if name == "answer" else "signal"],
                "answer": fields["label"],
                "confidence": fields["percent"] and fields["percent"] / 100,
                "seconds": fields["samples"] / link.info["rate_hz"],
                "simulated": is_virtual(link),
            }
            if name == "answer":
                yield report
            elif on_look:
                on_look(report)
