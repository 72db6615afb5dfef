"""Cuts a recording into consecutive sniffs, with the firmware's own verdict rule."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snuffle.data.recording import Recording
from snuffle.features.windows import cut_or_refuse
from snuffle.model.model import Model
from snuffle_firmware.infer.verdict import CERTAIN, Verdict, look_step
from snuffle_firmware.protocol import OK

_LOOKS_AT_ONCE = 2000


@dataclass(frozen=True)
class Sniff:
    start_s: float
    seconds: float
    status: str
    answer: str | None
    confidence: float | None


def sniff_recording(model: Model, recording: Recording) -> list[Sniff]:
    """A last sniff that the exposure cuts short counts only if it is the only one."""
    model.check_rate(recording)
    if model.pumped:
        return [_sniff_cycles(model, recording)]
    spans = [span for span in recording.spans if len(span) >= model.recipe.window]
    if not spans:
        cut_or_refuse(recording, model.recipe)
    return [sniff for span in spans for sniff in _sniff_span(model, recording, span)]


def _outcome(model: Model, verdict: Verdict, start_s: float, seconds: float) -> Sniff:
    fields = verdict.describe(list(model.labels), verdict.status == OK)
    confidence = fields["percent"] and fields["percent"] / 100
    return Sniff(
        round(start_s, 3), round(seconds, 3), str(verdict.status), fields["label"], confidence
    )


def _fixed(scores: np.ndarray) -> list["array[int]"]:
    return [array("I", row.tobytes()) for row in np.rint(scores * CERTAIN).astype(np.uint32)]


def _sniff_cycles(model: Model, recording: Recording) -> Sniff:
    cycles = model.header.gate.whole(cut_or_refuse(recording, model.recipe))
    verdict = Verdict.of_cycles(len(model.labels), _fixed(model.scores(cycles)))
    return _outcome(model, verdict, 0, len(recording.samples) / recording.rate_hz)


def _sniff_span(model: Model, recording: Recording, span: range) -> list[Sniff]:
    window = model.recipe.window
    step = look_step(window)
    flags = np.isnan(recording.samples[span.start : span.stop]).sum(axis=1).tolist()
    # Sniffs end on a look, so the looks of every sniff lie on one grid.
    looks = list(_looks(model, recording, np.arange(span.start, span.stop - window + 1, step)))
    verdict = Verdict(len(model.labels), window)

    def outcome(end: int) -> Sniff:
        start_s = (span.start + end - verdict.samples) / recording.rate_hz
        return _outcome(model, verdict, start_s, verdict.samples / recording.rate_hz)

    sniffs = []
    for end, flagged in enumerate(flags, 1):
        if verdict.add_sample(flagged):
            verdict.add_look(*looks[(end - window) // step])
            if verdict.status:
                sniffs.append(outcome(end))
                verdict.restart()
    if not sniffs:
        verdict.give_up()
        sniffs.append(outcome(len(flags)))
    return sniffs


def _looks(
    model: Model, recording: Recording, starts: np.ndarray
) -> Iterator[tuple["array[int]", str]]:
    for at in range(0, len(starts), _LOOKS_AT_ONCE):
        windows = recording.windows_at(starts[at : at + _LOOKS_AT_ONCE], model.recipe.window)
        windows = np.nan_to_num(windows)  # the verdict passes over flagged windows
        yield from zip(_fixed(model.scores(windows)), model.header.gate.judge(windows), strict=True)
