"""Cuts a recording into consecutive sniffs, with the firmware's own verdict rule."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from snuffle.data.recording import Recording
from snuffle.features.windows import cut_or_refuse
from snuffle.model.model import Model
from snuffle.model.rule import to_levels
from snuffle_firmware.infer.verdict import CERTAIN, Verdict, look_step
from snuffle_firmware.protocol import OK

Words: TypeAlias = "array[int]"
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
    model.check_rig(recording)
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


def _verdict(model: Model) -> Verdict:
    window, rule = 0 if model.pumped else model.recipe.window, model.rule
    return Verdict(
        len(model.labels), window, rule.numbers(model.header.gate.responsive), rule.centres
    )


def _outputs(model: Model, windows: np.ndarray) -> list[tuple[Words, Words]]:
    """Each window's scores and point, as the device has them."""
    features = model.features(windows)
    scores = np.rint(model.classifier.scores(features) * CERTAIN).astype(np.uint32)
    pairs = zip(scores, to_levels(model.rule.points(features)), strict=True)
    return [(array("I", a.tobytes()), array("I", b.tobytes())) for a, b in pairs]


def _sniff_cycles(model: Model, recording: Recording) -> Sniff:
    verdict = _verdict(model)
    verdict.settle(_outputs(model, model.header.gate.whole(cut_or_refuse(recording, model.recipe))))
    return _outcome(model, verdict, 0, len(recording.samples) / recording.rate_hz)


def _sniff_span(model: Model, recording: Recording, span: range) -> list[Sniff]:
    window = model.recipe.window
    step = look_step(window)
    flags = np.isnan(recording.samples[span.start : span.stop]).sum(axis=1).tolist()
    # Sniffs end on a look, so the looks of every sniff lie on one grid.
    looks = list(_looks(model, recording, np.arange(span.start, span.stop - window + 1, step)))
    verdict = _verdict(model)

    def outcome(end: int) -> Sniff:
        start_s = (span.start + end - verdict.samples) / recording.rate_hz
        return _outcome(model, verdict, start_s, verdict.samples / recording.rate_hz)

    sniffs = []
    for end, flagged in enumerate(flags, 1):
        if verdict.add_sample(flagged):
            verdict.add_look(*looks[(end - window) // step])
            if verdict.status:
                sniffs.append(outcome(end))
                verdict.restart(False)
    if not sniffs:
        verdict.give_up()
        sniffs.append(outcome(len(flags)))
    return sniffs


def _looks(
    model: Model, recording: Recording, starts: np.ndarray
) -> Iterator[tuple[Words, Words, int]]:
    for at in range(0, len(starts), _LOOKS_AT_ONCE):
        windows = recording.windows_at(starts[at : at + _LOOKS_AT_ONCE], model.recipe.window)
        windows = np.nan_to_num(windows)  # the verdict passes over flagged windows
        for outputs, smooth in zip(
            _outputs(model, windows), model.header.gate.judge(windows), strict=True
        ):
            yield *outputs, smooth
