"""Cuts a recording into consecutive sniffs, with the firmware's own verdict rule."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from snuffle.data.recording import Recording
from snuffle.errors import SnuffleError
from snuffle.model.model import Model
from snuffle_firmware.infer.verdict import CERTAIN, OK, Verdict, look_step
from snuffle_firmware.protocol import same_rate

_LOOKS_AT_ONCE = 2000


@dataclass(frozen=True)
class Sniff:
    start_s: float
    seconds: float
    status: str
    answer: str | None
    confidence: float | None


def check_rate(model: Model, recording: Recording) -> None:
    if not same_rate(recording.rate_hz, model.header.rate_hz):
        raise SnuffleError(
            f"{recording.path} is at {recording.rate_hz:g} Hz, but the model takes "
            f"{model.header.rate_hz:g} Hz; use recordings from the same rig, or train on these"
        )


def sniff_recording(model: Model, recording: Recording) -> list[Sniff]:
    """A last sniff that the exposure cuts short counts only if it is the only one."""
    check_rate(model, recording)
    sniffs = []
    for span in recording.spans:
        if len(span) >= model.recipe.window:
            sniffs += _sniff_span(model, recording, span)
    if not sniffs:
        raise SnuffleError(
            f"{recording.path} has less than one window ({model.recipe.window} samples) of "
            "exposure; record for longer"
        )
    return sniffs


def _sniff_span(model: Model, recording: Recording, span: range) -> list[Sniff]:
    window = model.recipe.window
    step = look_step(window)
    flags = np.isnan(recording.samples[span.start : span.stop]).sum(axis=1).tolist()
    # Sniffs end on a look, so the looks of every sniff lie on one grid.
    looks = list(_looks(model, recording, np.arange(span.start, span.stop - window + 1, step)))
    verdict = Verdict(len(model.labels), window)

    def outcome(end: int) -> Sniff:
        named = verdict.status == OK
        label, score = verdict.leader()
        return Sniff(
            start_s=round((span.start + end - verdict.samples) / recording.rate_hz, 3),
            seconds=round(verdict.samples / recording.rate_hz, 3),
            status=str(verdict.status),
            answer=model.labels[label] if named else None,
            confidence=round(score, 2) if named else None,
        )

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
        scores = np.rint(model.scores(windows) * CERTAIN).astype(np.uint32)
        rows = (array("I", row.tobytes()) for row in scores)
        yield from zip(rows, model.header.gate.judge(windows), strict=True)
