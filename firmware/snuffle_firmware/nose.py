"""A generated model at work: samples in, looks and answers out."""

import time
from array import array

from .infer.verdict import CERTAIN, OK, Verdict
from .viper import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

_BENCH_REPEATS = 3


class Nose:
    def __init__(self, model: "ModuleType") -> None:
        self.about = model.ABOUT
        self._replay_exponents = model.REPLAY_EXPONENTS
        self.window, gate, self._stages, self.scores = model.build()
        self._runs = [run for _name, run in self._stages]
        self._judge = gate.run
        self.verdict = Verdict(len(self.scores), self.window.length)

    def restart(self, replay: bool) -> None:
        """Replayed counts are on the model's scales; live ones all share the ADC's."""
        for channel, exponent in enumerate(self._replay_exponents):
            self.window.exponents[channel] = exponent if replay else 0
        self.verdict.restart()

    @micropython.native
    def feed(self, counts: array, flags: int) -> bool:
        """True if this sample brought a new look. Allocates nothing."""
        verdict = self.verdict
        if verdict.status:
            verdict.restart()
        self.window.push(counts)
        if not verdict.add_sample(flags):
            return False
        for run in self._runs:
            run()
        verdict.add_look(self.scores, self._judge())
        return True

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
        label, score = self.verdict.leader()
        return {
            "samples": self.verdict.samples,
            "label": self.about["labels"][label] if named else None,
            "percent": round(100 * score) if named else None,
        }

    def time_stages(self) -> dict:
        """Mean microseconds for each stage, and from a window's last sample to the verdict."""
        times_us = {name + "_us": _time_us(run) for name, run in self._stages}
        times_us["gate_us"] = _time_us(self._judge)
        window, total_us = self.window, 0
        counts = array("i", [0] * window.channels)
        for _ in range(_BENCH_REPEATS):
            self.verdict.restart()
            for _ in range(window.length):  # feed the window its own samples again
                window.read_oldest(counts)
                began_us = time.ticks_us()
                self.feed(counts, 0)
                last_us = time.ticks_diff(time.ticks_us(), began_us)
            total_us += last_us
        times_us["total_us"] = total_us // _BENCH_REPEATS
        self.verdict.restart()
        return times_us


def _time_us(work: "Callable[[], object]") -> int:
    began_us = time.ticks_us()
    for _ in range(_BENCH_REPEATS):
        work()
    return time.ticks_diff(time.ticks_us(), began_us) // _BENCH_REPEATS
