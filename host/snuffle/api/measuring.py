"""record and sniff: live measurements."""

import logging
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from snuffle.api.ports import connect, is_virtual, virtual_model_path
from snuffle.choices import Target
from snuffle.data.settings import Exposure, Settings
from snuffle.data.writer import DatasetWriter, names_of, pump_timing, samples_in
from snuffle.device.link import Link
from snuffle.device.ports import VIRTUAL
from snuffle.errors import SnuffleError
from snuffle.files import PathLike
from snuffle.model.loading import load_model
from snuffle.model.model import Model
from snuffle.progress import track
from snuffle.virtual import hand
from snuffle_firmware.protocol import CLIPPED, LOST, MIN_COUNT

log = logging.getLogger(__name__)


def record(
    dataset: PathLike,
    labels: Sequence[str] = (),
    *,
    values: Sequence[float] = (),
    unit: str | None = None,
    rounds: int = 8,
    seconds: float = 90,
    pumps: bool = False,
    sample_s: float | None = None,
    purge_s: float | None = None,
    cycles: int | None = None,
    port: str | None = None,
    prompt: Callable[[str], object] = input,
    seed: int | None = None,
) -> dict[str, Any]:
    """Record each label or value once a round, in shuffled order, and add it all to a dataset.

    Values are recorded in pump cycles, and so are labels with `pumps`; otherwise the user waves
    for `seconds`. `prompt` is called before each recording, and returns when the user is ready.
    A virtual sniffer is held over each sample instead.
    """
    if bool(len(labels)) == bool(len(values)):
        raise SnuffleError("say what to record: --labels garlic,mint or else --values 0,5,10")
    timing, takes = {"sample_s": sample_s, "purge_s": purge_s, "cycles": cycles}, []
    pumps = pumps or bool(len(values)) or any(each is not None for each in timing.values())
    exposure = pump_timing(dataset, **timing) if pumps else Exposure()
    with connect(port) as link:
        rate_hz, virtual = link.info["rate_hz"], hand.folder_of(link.info["id"])
        if pumps and not link.info["pumps"]:
            raise SnuffleError("the board has no pumps; add them to its board file, and flash it")
        count = samples_in(exposure.seconds if pumps else seconds, rate_hz)
        schedule = exposure.schedule(rate_hz) if pumps else ()
        count = schedule[0] + schedule[3] * (schedule[1] + schedule[2]) if schedule else count
        settings = Settings(
            channel_unit="mV", unit=unit, simulated=bool(virtual), exposure=exposure
        )
        target: Target = "label" if len(labels) else "value"
        writer = DatasetWriter(dataset, link.info["channels"], rate_hz, settings, target)
        plan = writer.plan(list(labels) or names_of(values), rounds, seed)
        for number, (group, name) in enumerate(plan, 1):
            step, sample = f"{number}/{len(plan)}", f"{name} {unit or ''}".strip()
            if virtual:
                hand.hold_over(virtual, name if len(labels) else f"{name} %")
            elif pumps:
                prompt(f"[{step}] Put the sample line in {sample}, then press Enter")
            else:
                prompt(f"[{step}] Let the sensor recover, then press Enter and wave it over {name}")
            take = _take(link, writer, count, schedule, name, group, f"{step} {sample}")
            takes.append(take | {target: name if len(labels) else float(name)})
    return {"dataset": str(dataset), "recordings": takes, "simulated": bool(virtual)}


def _take(
    link: Link,
    writer: DatasetWriter,
    count: int,
    schedule: tuple[int, ...],
    label: str,
    group: str,
    title: str,
) -> dict[str, Any]:
    counts = np.zeros((count, len(link.info["channels"])))
    flags = np.full(count, LOST)
    began, received = datetime.now().astimezone(), 0
    try:
        for sequence, flagged, sample in track(link.stream(count, schedule), title, total=count):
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
    return {"file": path.name, "group": group, "lost": lost, "clipped": clipped}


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
            odour = model.labels[0] if isinstance(model, Model) else "red wine"
            log.warning("the virtual sniffer is over %s; choose another with --odour", odour)
        if odour:
            if not (virtual := hand.folder_of(link.info["id"])):
                raise SnuffleError("--odour is for the virtual sniffer; wave a real one by hand")
            hand.hold_over(virtual, odour)
        for name, fields in link.sniff(count):
            report = _report(link, fields)
            if name == "answer":
                yield report
            elif on_look:
                on_look(report)


def _report(link: Link, fields: dict[str, Any]) -> dict[str, Any]:
    rate_hz = link.info["rate_hz"]
    report = {
        "status": fields.get("status") or fields.get("signal") or "measuring",
        "answer": fields.get("label", fields.get("value")),
        "seconds": fields["samples"] / rate_hz,
        "simulated": is_virtual(link),
    }
    if "of" in fields:
        return report | {"total_seconds": fields["of"] / rate_hz}
    if "value" in fields:
        return report | {"unit": link.info["model"]["unit"], "interval": fields["interval"]}
    return report | {"confidence": fields["percent"] and fields["percent"] / 100}
