"""A generated model at work: samples in, looks and answers out."""

import time

from .infer.verdict import CERTAIN, OK, Verdict

_BENCH_REPEATS = 20


class Nose:
    def __init__(self, model) -> None:
        self.about = model.ABOUT
        self._replay_exponents = model.REPLAY_EXPONENTS
        self.window, self._gate, self.stages = model.build()
        self.scores = self.stages[-1].values
        self.verdict = Verdict(len(self.scores), self.window.length)

    def restart(self, replay: bool) -> None:
        """Replayed counts are on the model's scales; live ones all share the ADC's."""
        for channel, exponent in enumerate(self._replay_exponents):
            self.window.exponents[channel] = exponent if replay else 0
        self.verdict.restart()

    def feed(self, counts: list[int], flags: int) -> bool:
        """True if this sample brought a new look. Allocates nothing."""
        if self.verdict.status:
            self.verdict.restart()
        self.window.push(counts)
        if not self.verdict.add_sample(flags):
            return False
        self.look()
        return True

    def look(self) -> None:
        for stage in self.stages:
            stage.run()
        self.verdict.add_look(self.scores, self._gate.signal)

    def describe_look(self) -> dict:
        scores = [round(score * 10_000 / CERTAIN) for score in self.scores]
        fields = self._describe(self.verdict.signal == OK)
        fields["signal"] = self.verdict.signal
        fields["top"] = list(self.scores).index(max(self.scores))
        fields["scores"] = scores
        return fields

    def describe_answer(self) -> dict:
        fields = self._describe(self.verdict.status == OK)
        fields["status"] = self.verdict.status
        return fields

    def _describe(self, named: bool) -> dict:
        verdict = self.verdict
        return {
            "samples": verdict.samples,
            "label": self.about["labels"][verdict.best] if named else None,
            "percent": round(100 * verdict.confidence()) if named else None,
        }

    def time_stages(self) -> dict:
        """Mean microseconds for each stage, and for a whole look, on the window as it stands."""
        times_us = {stage.name + "_us": _time_us(stage.run) for stage in self.stages}
        self.verdict.restart()
        for _ in range(self.window.length):
            self.verdict.add_sample(0)
        times_us["total_us"] = _time_us(self.look)
        self.verdict.restart()
        return times_us


def _time_us(work) -> int:
    began_us = time.ticks_us()
    for _ in range(_BENCH_REPEATS):
        work()
    return time.ticks_diff(time.ticks_us(), began_us) // _BENCH_REPEATS
