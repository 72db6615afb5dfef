"""Commands that work with a sniffer, real or simulated."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import snuffle
from snuffle.choices import Coating, Pattern, SampleSet
from snuffle.cli import options
from snuffle.cli.options import show
from snuffle.report.text import describe_reading

_CLEAR_LINE = "\r\x1b[K"
_REFUSALS = {
    "unknown": "unknown: not clearly any odour that the model knows",
    "no-odour": "no-odour: wave closer to the sample",
    "bad-signal": "bad-signal: clipped, lost or stuck samples",
    "out-of-range": "out-of-range: unlike any sample that the model was trained on",
}


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", help="Keep the recordings and the model here.")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Record, train, flash and sniff, with no hardware."""
    stream = sys.stderr if as_json else sys.stdout
    result = snuffle.demo(output, seed=seed, say=lambda line: print(line, file=stream, flush=True))
    show(result, as_json, f"Named {result['named']} of {len(result['sniffs'])} solvents")


def record(
    dataset: options.DatasetFolder,
    labels: options.Labels = "",
    values: options.Values = "",
    unit: Annotated[str | None, Option(help="The values' unit, such as '% vol'.")] = None,
    rounds: options.Rounds = 8,
    seconds: options.Seconds = 90,
    pumps: Annotated[bool, Option("--pumps", help="Pump labelled odours too.")] = False,
    sample_s: Annotated[
        float | None, Option(help="Seconds of sampling a cycle.  [default: 10]")
    ] = None,
    purge_s: Annotated[
        float | None, Option(help="Seconds of purging a cycle.  [default: 10]")
    ] = None,
    cycles: Annotated[int | None, Option(help="Pump cycles a recording.  [default: 5]")] = None,
    port: options.Port = None,
    as_json: options.Json = False,
) -> None:
    """Record odours, or samples of known values, in shuffled rounds."""
    result = snuffle.record(
        dataset,
        options.parse_list(labels),
        values=options.parse_values(values),
        unit=unit,
        pumps=pumps,
        sample_s=sample_s,
        purge_s=purge_s,
        cycles=cycles,
        rounds=rounds,
        seconds=seconds,
        port=port,
        prompt=_wait_for_enter,
    )
    show(result, as_json, f"Added {len(result['recordings'])} recordings to {dataset}")


def _wait_for_enter(prompt: str) -> None:
    print(prompt, file=sys.stderr)
    if not sys.stdin.readline():
        raise snuffle.SnuffleError("record needs Enter before each recording; run it in a terminal")


def flash(
    model: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="Left out, the device keeps its model.")
    ] = None,
    port: options.Port = None,
    board: options.Board = "pico",
    backend: options.Backend = "viper",
    as_json: options.Json = False,
) -> None:
    """Install the firmware and a model, and verify them."""
    result = snuffle.flash(model, port=port, board=board, backend=backend)
    about = result["model"]
    show(
        result,
        as_json,
        f"Firmware {result['firmware']} is running on {result['port']}",
        f"Model {about['id']} {_purpose(about)}" if about else "It has no model",
        f"It takes {result['model_bytes']:,} bytes, and answers its "
        f"{result['replayed_windows']} stored windows as the host does"
        if model
        else "",
    )


def _purpose(about: dict[str, Any]) -> str:
    return (
        f"knows {', '.join(about['labels'])}"
        if about["labels"]
        else f"measures {about['unit'] or 'a quantity'}"
    )


def sniff(
    port: options.Port = None,
    count: Annotated[
        int | None,
        Option(min=1, help="Answers to give.  [default: until Ctrl-C; in a pipe, 1]"),
    ] = None,
    odour: Annotated[str | None, Option(help="Hold a virtual sniffer over this odour.")] = None,
    as_json: options.Json = False,
) -> None:
    """Name the odour while you wave the device over it, or measure it with the pumps."""
    live = sys.stderr.isatty()

    def status_line(text: str = "") -> None:
        if live:
            print(_CLEAR_LINE + text, end="", file=sys.stderr, flush=True)

    def on_look(look: dict[str, Any]) -> None:
        status_line(f"... {_describe(look)}")

    count = count or (None if sys.stdout.isatty() else 1)
    with contextlib.suppress(KeyboardInterrupt):
        for answer in snuffle.sniff(port=port, count=count, odour=odour, on_look=on_look):
            status_line()
            show(answer, as_json, _describe(answer))
            status_line("... sniffing")
    status_line()


def _describe(answer: dict[str, Any]) -> str:
    if "total_seconds" in answer:
        return f"pumping, {answer['seconds']:.0f} of {answer['total_seconds']:.0f} s"
    if answer.get("interval"):
        return describe_reading(answer)
    if answer["status"] == "ok" and answer["answer"] is None:
        return f"weighing, {answer['seconds']:.1f} s"
    if answer["answer"] is None:
        return f"{_REFUSALS[answer['status']]}, after {answer['seconds']:.1f} s"
    sure = f"{answer['confidence']:.0%} sure" if answer["confidence"] else "pass"
    return f"{answer['answer']}, {sure}, {answer['seconds']:.1f} s"


def calibrate(
    model: options.ModelFile,
    label: Annotated[str, Option(help="The known odour: one of the model's labels.")],
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Recordings of it. Left out, it is recorded now."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="[default: MODEL-calibrated.model]")
    ] = None,
    port: options.Port = None,
    as_json: options.Json = False,
) -> None:
    """Correct a model for drift or another chip, from one known odour."""
    output = output or model.with_stem(model.stem.removesuffix("-calibrated") + "-calibrated")
    _, result = snuffle.calibrate(
        model, files or (), label=label, output=output, port=port, prompt=_wait_for_enter
    )
    show(
        result | {"output": str(output)},
        as_json,
        "Gains:  " + ", ".join(f"{name} {gain:.3f}" for name, gain in result["gains"].items()),
        f"Named:  {result['named_after']:.0%} of its sniffs; before, {result['named_before']:.0%}",
        f"Saved:  {output}; flash it to use it",
    )


def simulate(
    folder: Annotated[Path, Argument(metavar="DIR", help="The dataset to write or add to.")],
    labels: options.Labels = "",
    values: options.Values = "",
    samples: Annotated[
        SampleSet | None, Option(help="A set from the quantification paper.")
    ] = None,
    rounds: Annotated[
        int | None, Option(min=1, max=1000, help="Recordings of each.  [default: 8]")
    ] = None,
    seconds: options.Seconds = 90,
    chip: options.Chip = 0,
    coating: Annotated[
        Coating, Option(help="Polymers are slower, and less selective.")
    ] = "particles",
    pattern: Annotated[
        Pattern, Option(help="How the gas arrives: by hand, a valve or pumps.")
    ] = "hand",
    day: Annotated[int, Option(min=0, max=36_500, help="The chip's age in days.")] = 0,
    specimen: Annotated[int, Option(min=0, help="Another chip with the same coatings.")] = 0,
    humidity: Annotated[float, Option(min=0, max=100, help="The room's, in %.")] = 45,
    strength: Annotated[float, Option(min=0, help="Scales the gas concentration.")] = 1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write a simulated dataset: by default, of four solvents."""
    result = snuffle.simulate(
        folder,
        options.parse_list(labels),
        values=options.parse_values(values),
        samples=samples,
        rounds=rounds,
        seconds=seconds,
        chip=chip,
        coating=coating,
        pattern=pattern,
        day=day,
        specimen=specimen,
        humidity=humidity,
        strength=strength,
        seed=seed,
    )
    show(result, as_json, f"Added {result['recordings']} recordings to {folder}")


def virtual(
    odour: Annotated[str, Option(help="What it is held over at first.")] = "clean air",
    model: Annotated[Path | None, Option(help="Start with this model flashed.")] = None,
    speed: Annotated[float, Option(min=0, help="Times real time; 0 is flat out.")] = 1,
    chip: options.Chip = 0,
    seed: Annotated[int | None, Option(min=0, help="Seeds the waving and the noise.")] = None,
    as_json: options.Json = False,
) -> None:
    """Start a virtual sniffer, and print its port."""
    loaded = snuffle.load_model(model) if model else None
    with snuffle.VirtualSniffer(odour, speed=speed, chip=chip, seed=seed, model=loaded) as sniffer:
        show({"port": sniffer.port}, as_json, sniffer.port)
        print(f"Simulated, on {sniffer.interpreter}. Ctrl-C stops it.", file=sys.stderr)
        with contextlib.suppress(KeyboardInterrupt):
            sniffer.wait()
